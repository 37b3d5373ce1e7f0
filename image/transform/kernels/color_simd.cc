#include <algorithm>

#include "image/simd.h"
#include "image/transform/kernels/color.h"

#define SEEKLESS_WIDEST_VECTORS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform/kernels/color_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/simd_ops-inl.h"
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

HWY_INLINE Bytes SplatByte(uint8_t value) { return hn::Set(kBytes, value); }

// A quarter of a vector's levels. Pack puts the four quarters back in order.
template <int kQuarter>
HWY_INLINE FloatVec Quarter(Bytes levels) {
  const Shorts half = hn::BitCast(kShorts, kQuarter < 2 ? hn::InterleaveLower(kBytes, levels, hn::Zero(kBytes))
                                                        : hn::InterleaveUpper(kBytes, levels, hn::Zero(kBytes)));
  return ToFloats(hn::BitCast(kInts, kQuarter % 2 == 0 ? hn::InterleaveLower(kShorts, half, hn::Zero(kShorts))
                                                       : hn::InterleaveUpper(kShorts, half, hn::Zero(kShorts))));
}

// Runs `formula` on the levels as floats, and rounds and clamps its results to levels again. Whatever can be done on
// bytes stays outside the formulas, since a vector holds four times as many of those.
template <class Formula, class... Levels>
HWY_INLINE Bytes Evaluate(const Formula& formula, Levels... levels) {
  return Pack(Pack(Nearest(formula(Quarter<0>(levels)...)), Nearest(formula(Quarter<1>(levels)...))),
              Pack(Nearest(formula(Quarter<2>(levels)...)), Nearest(formula(Quarter<3>(levels)...))));
}

// ITU-R 601 weights in 16-bit fixed point. Every partial sum fits a float exactly.
struct Luma {
  HWY_INLINE FloatVec operator()(FloatVec red, FloatVec green, FloatVec blue) const {
    const FloatVec red_green = hn::Add(hn::Mul(red, Splat(19595 * 0x1p-16f)), hn::Mul(green, Splat(38470 * 0x1p-16f)));
    return hn::Floor(hn::Add(red_green, hn::Add(hn::Mul(blue, Splat(7471 * 0x1p-16f)), Splat(0.5f))));
  }
};

HWY_INLINE Bytes LumaAt(const FlatRgb& image, size_t i) {
  return Evaluate(Luma(), hn::LoadU(kBytes, image.red + i), hn::LoadU(kBytes, image.green + i),
                  hn::LoadU(kBytes, image.blue + i));
}

struct Blending {
  HWY_INLINE FloatVec operator()(FloatVec plain, FloatVec image) const {
    return hn::Floor(Blend(plain, image, factor));
  }

  float factor;
};

// floor(255 * fraction) without rounding the product first: a hue that is one step off moves a channel by six levels.
HWY_INLINE FloatVec ToByteScale(FloatVec fraction) {
  const FloatVec guess = hn::Floor(hn::Mul(fraction, Splat(255)));
  const auto too_high = hn::Lt(hn::Sub(hn::Mul(fraction, Splat(256)), guess), fraction);
  return hn::Sub(guess, hn::IfThenElseZero(too_high, Splat(1)));
}

struct Saturation {
  HWY_INLINE FloatVec operator()(FloatVec spread, FloatVec top) const { return ToByteScale(hn::Div(spread, top)); }
};

// Red is at 0 sixths of the circle, green at 2 and blue at 4. Between them, at the odd sixths, two channels tie for the
// top. The hue lies away from such a tie by the share of the spread that the middle channel is below the top.
struct Hue {
  // `side` is 2 if the tie comes after the top channel's own hue, and 0 if it comes before.
  HWY_INLINE FloatVec operator()(FloatVec gap, FloatVec spread, FloatVec own_sixths, FloatVec side) const {
    const FloatVec direction = hn::Sub(side, Splat(1));
    const FloatVec sixths = hn::Sub(hn::Add(own_sixths, direction), hn::Mul(direction, hn::Div(gap, spread)));
    const FloatVec turn = hn::Div(sixths, Splat(6));
    return ToByteScale(hn::Add(turn, hn::IfThenElseZero(hn::Lt(turn, Splat(0)), Splat(1))));
  }
};

HWY_INLINE Bytes HueOf(Bytes red, Bytes green, Bytes blue, Bytes top, Bytes bottom) {
  const Bytes middle = hn::Max(hn::Min(red, green), hn::Min(hn::Max(red, green), blue));
  const auto is_red = hn::Eq(red, top);
  const auto is_green = hn::Eq(green, top);
  const Bytes own_sixths = hn::IfThenZeroElse(is_red, hn::IfThenElse(is_green, SplatByte(2), SplatByte(4)));
  const Bytes channel_before = hn::IfThenElse(is_red, blue, hn::IfThenElse(is_green, red, green));
  return Evaluate(Hue(), hn::Sub(top, middle), hn::Max(hn::Sub(top, bottom), SplatByte(1)), own_sixths,
                  hn::IfThenElseZero(hn::Eq(channel_before, bottom), SplatByte(2)));
}

// A channel that has fallen from the top by `fall` 255ths of the way to the bottom.
struct Fallen {
  HWY_INLINE FloatVec operator()(FloatVec top, FloatVec saturation, FloatVec fall) const {
    return hn::Sub(top, hn::Mul(hn::Mul(hn::Mul(top, saturation), Splat(1.0f / (255 * 255))), fall));
  }
};

// In each third of the circle, which is 85 steps of the hue, one channel stays at the bottom. The next one is at the
// top in the first half, while the last rises to there, and falls in the second half.
HWY_INLINE void StoreHsv(Bytes hue, Bytes saturation, Bytes top, const FlatRgb& rgb, size_t i) {
  const auto is_first = hn::Lt(hue, SplatByte(85));
  const auto is_last = hn::Gt(hue, SplatByte(169));
  const Bytes steps =
      hn::Sub(hue, hn::IfThenZeroElse(is_first, hn::IfThenElse(is_last, SplatByte(170), SplatByte(85))));
  const auto is_rising = hn::Lt(steps, SplatByte(43));
  // The fall is |6 * steps - 255|, for which bytes that wrap around are enough.
  const Bytes six_times = hn::Add(hn::ShiftLeft<2>(steps), hn::Add(steps, steps));
  const Bytes fall = hn::IfThenElse(is_rising, hn::Not(six_times), hn::Add(six_times, SplatByte(1)));
  const Bytes middle = Evaluate(Fallen(), top, saturation, fall);
  const Bytes bottom = Evaluate(Fallen(), top, saturation, SplatByte(255));
  const Bytes leaving = hn::IfThenElse(is_rising, top, middle);
  const Bytes coming = hn::IfThenElse(is_rising, middle, top);
  hn::StoreU(hn::IfThenElse(is_first, leaving, hn::IfThenElse(is_last, coming, bottom)), kBytes, rgb.red + i);
  hn::StoreU(hn::IfThenElse(is_first, coming, hn::IfThenElse(is_last, bottom, leaving)), kBytes, rgb.green + i);
  hn::StoreU(hn::IfThenElse(is_first, bottom, hn::IfThenElse(is_last, leaving, coming)), kBytes, rgb.blue + i);
}

}  // namespace

void BlendWithLevel(const Planes& image, uint8_t level, float factor) {
  const size_t count = FlatRgb(image).count;
  for (int c = 0; c < image.channels; ++c) {
    uint8_t* plane = image.Row(c, 0);
    for (size_t i = 0; i < count; i += kVectorBytes) {
      hn::StoreU(Evaluate(Blending{factor}, SplatByte(level), hn::LoadU(kBytes, plane + i)), kBytes, plane + i);
    }
  }
}

void BlendWithLuma(const Planes& image, float factor) {
  const FlatRgb rgb(image);
  for (size_t i = 0; i < rgb.count; i += kVectorBytes) {
    const Bytes luma = LumaAt(rgb, i);
    for (uint8_t* levels : {rgb.red + i, rgb.green + i, rgb.blue + i}) {
      hn::StoreU(Evaluate(Blending{factor}, luma, hn::LoadU(kBytes, levels)), kBytes, levels);
    }
  }
}

int64_t SumOfLuma(const Planes& image) {
  const hn::Repartition<uint64_t, BytesTag> longs;
  const FlatRgb rgb(image);
  auto sums = hn::Zero(longs);
  size_t i = 0;
  for (; i + kVectorBytes <= rgb.count; i += kVectorBytes) sums = hn::Add(sums, hn::SumsOf8(LumaAt(rgb, i)));
  sums = hn::Add(sums, hn::SumsOf8(hn::IfThenElseZero(hn::FirstN(kBytes, rgb.count - i), LumaAt(rgb, i))));
  return hn::GetLane(hn::SumOfLanes(longs, sums));
}

void StoreLuma(const Planes& image, const Planes& out) {
  const FlatRgb rgb(image);
  const FlatRgb gray(out);
  for (size_t i = 0; i < rgb.count; i += kVectorBytes) {
    const Bytes luma = LumaAt(rgb, i);
    for (uint8_t* plane : {gray.red, gray.green, gray.blue}) hn::StoreU(luma, kBytes, plane + i);
  }
}

// Goes through 8-bit HSV and back, as torchvision does. The hue wraps at 256.
void ShiftHue(const Planes& image, uint8_t shift) {
  const FlatRgb rgb(image);
  for (size_t i = 0; i < rgb.count; i += kVectorBytes) {
    const Bytes red = hn::LoadU(kBytes, rgb.red + i);
    const Bytes green = hn::LoadU(kBytes, rgb.green + i);
    const Bytes blue = hn::LoadU(kBytes, rgb.blue + i);
    const Bytes top = hn::Max(hn::Max(red, green), blue);
    const Bytes bottom = hn::Min(hn::Min(red, green), blue);
    const Bytes saturation = Evaluate(Saturation(), hn::Sub(top, bottom), hn::Max(top, SplatByte(1)));
    StoreHsv(hn::Add(HueOf(red, green, blue, top, bottom), SplatByte(shift)), saturation, top, rgb, i);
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
