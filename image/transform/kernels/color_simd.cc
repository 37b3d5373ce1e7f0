#include <algorithm>

#include "image/simd.h"
#include "image/transform/kernels/color.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform/kernels/color_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/transform/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// The planes of an image as flat arrays. A grey image has the same plane three times.
struct FlatRgb {
  explicit FlatRgb(const Planes& image)
      : red(image.data),
        green(image.Row(1 % image.channels, 0)),
        blue(image.Row(2 % image.channels, 0)),
        count(static_cast<size_t>(image.width) * image.height) {}

  uint8_t* red;
  uint8_t* green;
  uint8_t* blue;
  size_t count;
};

// ITU-R 601 weights in 16-bit fixed point. Every partial sum fits a float exactly.
HWY_INLINE FloatVec Luma(FloatVec red, FloatVec green, FloatVec blue) {
  const FloatVec red_green = hn::Add(hn::Mul(red, Splat(19595 * 0x1p-16f)), hn::Mul(green, Splat(38470 * 0x1p-16f)));
  return hn::Floor(hn::Add(red_green, hn::Add(hn::Mul(blue, Splat(7471 * 0x1p-16f)), Splat(0.5f))));
}

HWY_INLINE IntVec LumaAt(const FlatRgb& image, size_t i) {
  return Nearest(Luma(LoadLevels(image.red + i), LoadLevels(image.green + i), LoadLevels(image.blue + i)));
}

// floor(255 * fraction) without rounding the product first: a hue that is one step off moves a channel by six levels.
HWY_INLINE FloatVec ToByteScale(FloatVec fraction) {
  const FloatVec guess = hn::Floor(hn::Mul(fraction, Splat(255)));
  const auto too_high = hn::Lt(hn::Sub(hn::Mul(fraction, Splat(256)), guess), fraction);
  return hn::Sub(guess, hn::IfThenElseZero(too_high, Splat(1)));
}

// The hue, 0 to 255. Red is at 0 sixths of the circle, green at 2 and blue at 4. Between them, at 1, 3 and 5, two
// channels tie for the top, and the hue lies away from there by how far the middle channel is below the top.
HWY_INLINE FloatVec Hue(FloatVec red, FloatVec green, FloatVec blue, FloatVec top, FloatVec bottom) {
  const FloatVec middle = hn::Max(hn::Min(red, green), hn::Min(hn::Max(red, green), blue));
  const FloatVec away = hn::Div(hn::Sub(top, middle), hn::Max(hn::Sub(top, bottom), Splat(1)));
  const FloatVec near_red = hn::IfThenElse(hn::Eq(blue, bottom), hn::Sub(Splat(1), away), hn::Sub(away, Splat(1)));
  const FloatVec near_green = hn::IfThenElse(hn::Eq(red, bottom), hn::Sub(Splat(3), away), hn::Add(Splat(1), away));
  const FloatVec near_blue = hn::IfThenElse(hn::Eq(green, bottom), hn::Sub(Splat(5), away), hn::Add(Splat(3), away));
  const FloatVec sixths =
      hn::IfThenElse(hn::Eq(red, top), near_red, hn::IfThenElse(hn::Eq(green, top), near_green, near_blue));
  const FloatVec turn = hn::Div(sixths, Splat(6));
  return ToByteScale(hn::Add(turn, hn::IfThenElseZero(hn::Lt(turn, Splat(0)), Splat(1))));
}

// A channel is at the top within a sixth of the circle of its own hue, and falls to the bottom over the next sixth.
// `hue` counts 255 to a sixth, and `depth` is the whole fall divided by 255.
HWY_INLINE IntVec ChannelOfHue(FloatVec hue, float own_hue, FloatVec top, FloatVec depth) {
  const FloatVec apart = hn::Abs(hn::Sub(hue, Splat(own_hue)));
  const FloatVec distance = hn::Min(apart, hn::Sub(Splat(6 * 255), apart));
  const FloatVec fall = hn::Min(hn::Max(hn::Sub(distance, Splat(255)), Splat(0)), Splat(255));
  return Nearest(hn::Sub(top, hn::Mul(depth, fall)));
}

}  // namespace

void BlendWithLevel(const Planes& image, float level, float factor) {
  const size_t count = FlatRgb(image).count;
  for (int c = 0; c < image.channels; ++c) {
    uint8_t* plane = image.Row(c, 0);
    for (size_t i = 0; i < count; i += hn::Lanes(FloatLanes())) {
      StoreBlend(Splat(level), LoadLevels(plane + i), factor, plane + i);
    }
  }
}

void BlendWithLuma(const Planes& image, float factor) {
  const FlatRgb rgb(image);
  for (size_t i = 0; i < rgb.count; i += hn::Lanes(FloatLanes())) {
    const FloatVec red = LoadLevels(rgb.red + i);
    const FloatVec green = LoadLevels(rgb.green + i);
    const FloatVec blue = LoadLevels(rgb.blue + i);
    const FloatVec luma = Luma(red, green, blue);
    StoreBlend(luma, red, factor, rgb.red + i);
    StoreBlend(luma, green, factor, rgb.green + i);
    StoreBlend(luma, blue, factor, rgb.blue + i);
  }
}

int64_t SumOfLuma(const Planes& image) {
  constexpr size_t kBlock = 1 << 20;  // pixels whose sum fits 32 bits
  const FlatRgb rgb(image);
  const size_t lanes = hn::Lanes(FloatLanes());
  int64_t total = 0;
  for (size_t i = 0; i < rgb.count;) {
    const size_t end = std::min(rgb.count, i + kBlock);
    IntVec sums = hn::Zero(IntLanes());
    for (; i + lanes <= end; i += lanes) sums = hn::Add(sums, LumaAt(rgb, i));
    sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(IntLanes(), end - i), LumaAt(rgb, i)));
    total += hn::GetLane(hn::SumOfLanes(IntLanes(), sums));
    i = end;
  }
  return total;
}

void StoreLuma(const Planes& image, const Planes& out) {
  const FlatRgb rgb(image);
  const FlatRgb gray(out);
  for (size_t i = 0; i < rgb.count; i += hn::Lanes(FloatLanes())) {
    const IntVec luma = LumaAt(rgb, i);
    StoreClamped(luma, gray.red + i);
    StoreClamped(luma, gray.green + i);
    StoreClamped(luma, gray.blue + i);
  }
}

// Goes through 8-bit HSV and back, as torchvision does. `shift` is from 0 to 255, and the hue wraps at 256.
void ShiftHue(const Planes& image, float shift) {
  const FlatRgb rgb(image);
  for (size_t i = 0; i < rgb.count; i += hn::Lanes(FloatLanes())) {
    const FloatVec red = LoadLevels(rgb.red + i);
    const FloatVec green = LoadLevels(rgb.green + i);
    const FloatVec blue = LoadLevels(rgb.blue + i);
    const FloatVec top = hn::Max(hn::Max(red, green), blue);
    const FloatVec bottom = hn::Min(hn::Min(red, green), blue);
    const FloatVec saturation = ToByteScale(hn::Div(hn::Sub(top, bottom), hn::Max(top, Splat(1))));
    const FloatVec shifted = hn::Add(Hue(red, green, blue, top, bottom), Splat(shift));
    const FloatVec wrapped = hn::Sub(shifted, hn::IfThenElseZero(hn::Gt(shifted, Splat(255)), Splat(256)));
    const FloatVec hue = hn::Mul(wrapped, Splat(6));
    const FloatVec depth = hn::Mul(hn::Mul(top, saturation), Splat(1.0f / (255 * 255)));
    StoreClamped(ChannelOfHue(hue, 0, top, depth), rgb.red + i);
    StoreClamped(ChannelOfHue(hue, 2 * 255, top, depth), rgb.green + i);
    StoreClamped(ChannelOfHue(hue, 4 * 255, top, depth), rgb.blue + i);
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(BlendWithLevel);
HWY_EXPORT(BlendWithLuma);
HWY_EXPORT(SumOfLuma);
HWY_EXPORT(StoreLuma);
HWY_EXPORT(ShiftHue);

void AdjustBrightness(const Planes& image, double factor) {
  HWY_DYNAMIC_DISPATCH(BlendWithLevel)(image, 0, std::min(factor, kMaxBlendFactor));
}

void AdjustContrast(const Planes& image, double factor, int mean_luma) {
  HWY_DYNAMIC_DISPATCH(BlendWithLevel)(image, mean_luma, std::min(factor, kMaxBlendFactor));
}

void AdjustSaturation(const Planes& image, double factor) {
  if (image.channels == 3) HWY_DYNAMIC_DISPATCH(BlendWithLuma)(image, std::min(factor, kMaxBlendFactor));
}

void AdjustHue(const Planes& image, double turn) {
  if (image.channels == 3) HWY_DYNAMIC_DISPATCH(ShiftHue)(image, static_cast<int>(turn * 255) & 255);
}

int64_t SumOfLuma(const Planes& image) { return HWY_DYNAMIC_DISPATCH(SumOfLuma)(image); }

void ConvertToGray(const Planes& image, const Planes& out) { HWY_DYNAMIC_DISPATCH(StoreLuma)(image, out); }

}  // namespace seekless::image
#endif
