#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "image/simd.h"
#include "image/transform/kernels/filter.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform/kernels/box_blur_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A result is (inner * inner_weight + outer * outer_weight + 2^23) >> 24, where `inner` is the sum of the levels in the
// box and `outer` that of the two beside it. Only the upper 16 bits of the products matter, with the carry from the
// lower ones, so the work fits lanes of 16 bits. `kReach` is `reach` where that is known at compile time, or else -1.
template <int kReach>
HWY_INLINE void BoxPassOf(const Planes& in, bool is_down, int reach, uint32_t inner_weight, uint32_t outer_weight,
                          const Planes& out) {
  const hn::CappedTag<uint16_t, 32> words;
  const hn::Rebind<uint8_t, decltype(words)> bytes;
  const int last_tap = 2 * (kReach < 0 ? reach : kReach) + 2;
  const auto inner_high = hn::Set(words, inner_weight >> 16);
  const auto inner_low = hn::Set(words, inner_weight & 0xffff);
  const auto outer_high = hn::Set(words, outer_weight >> 16);
  const auto outer_low = hn::Set(words, outer_weight & 0xffff);
  const int width = in.width;
  for (int y = 0; y < in.height; ++y) {
    const uint8_t* taps[2 * (kReach < 0 ? kMaxBoxBlurRadius : kReach) + 3];
    for (int tap = 0; tap <= last_tap; ++tap) {
      const int offset = tap - last_tap / 2;
      taps[tap] = is_down ? in.Row(0, std::clamp(y + offset, 0, in.height - 1)) : in.Row(0, y) + offset;
    }
    uint8_t* const to = out.Row(0, y);
    for (int x = 0; x < width; x += hn::Lanes(words)) {
      auto inner = hn::PromoteTo(words, hn::LoadU(bytes, taps[1] + x));
      for (int tap = 2; tap < last_tap; ++tap) {
        inner = hn::Add(inner, hn::PromoteTo(words, hn::LoadU(bytes, taps[tap] + x)));
      }
      const auto outer = hn::Add(hn::PromoteTo(words, hn::LoadU(bytes, taps[0] + x)),
                                 hn::PromoteTo(words, hn::LoadU(bytes, taps[last_tap] + x)));
      const auto low = hn::Mul(inner, inner_low);
      const auto carries = hn::Lt(hn::Add(low, hn::Mul(outer, outer_low)), low);
      auto sum = hn::Add(hn::Add(hn::Mul(inner, inner_high), hn::MulHigh(inner, inner_low)),
                         hn::Add(hn::Mul(outer, outer_high), hn::MulHigh(outer, outer_low)));
      sum = hn::Add(sum, hn::IfThenElse(carries, hn::Set(words, 129), hn::Set(words, 128)));
      const auto levels = hn::BitCast(hn::RebindToSigned<decltype(words)>(), hn::ShiftRight<8>(sum));
      hn::StoreU(hn::DemoteTo(bytes, levels), bytes, to + x);
    }
  }
}

}  // namespace

// Averages one plane over a box whose radius has a fraction. Across, `in` must have its edges repeated in its margins.
void BoxPass(const Planes& in, bool is_down, float radius, const Planes& out) {
  const int reach = static_cast<int>(radius);
  const auto inner_weight = static_cast<uint32_t>(static_cast<float>(1 << 24) / (radius * 2 + 1));
  const uint32_t outer_weight = ((1 << 24) - (2 * reach + 1) * inner_weight) / 2;
  if (reach == 0) return BoxPassOf<0>(in, is_down, reach, inner_weight, outer_weight, out);
  if (reach == 1) return BoxPassOf<1>(in, is_down, reach, inner_weight, outer_weight, out);
  BoxPassOf<-1>(in, is_down, reach, inner_weight, outer_weight, out);
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {
namespace {

constexpr int kBoxPasses = 3;

// The radius of the box whose passes have the variance of this Gaussian, after Gwosdek and others, "Theoretical
// foundations of Gaussian convolution by extended box filtering". Each operation has the precision that Pillow gives
// it.
float BoxRadius(float sigma) {
  const float variance = sigma * sigma / kBoxPasses;
  const auto length = static_cast<float>(std::sqrt(12.0 * variance + 1.0));
  const auto whole = static_cast<float>(std::floor((length - 1.0) / 2.0));
  const float excess = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance);
  return whole + excess / (6 * (variance - (whole + 1) * (whole + 1)));
}

void RepeatEdges(const Planes& plane, int margin) {
  for (int y = 0; y < plane.height; ++y) {
    uint8_t* const row = plane.Row(0, y);
    for (int k = 1; k <= margin; ++k) {
      row[-k] = row[0];
      row[plane.width - 1 + k] = row[plane.width - 1];
    }
  }
}

}  // namespace

HWY_EXPORT(BoxPass);

void BlurWithBoxes(const Planes& image, float radius_across, float radius_down, PlaneBuffer& scratch) {
  constexpr int kVectorBytes = 32;
  const float across = BoxRadius(radius_across);
  const float down = BoxRadius(radius_down);
  const int margin = static_cast<int>(across) + 1;
  const Planes padded = scratch.Reset(2, {image.width + 2 * margin + kVectorBytes, image.height});
  for (int c = 0; c < image.channels; ++c) {
    const Planes plane = Planes::Dense(image.Row(c, 0), 1, image.size());
    Planes from = padded.Crop({margin, 0, margin + image.width, image.height});
    Planes to = from;
    to.data += padded.plane_stride;
    for (int y = 0; y < image.height; ++y) std::memcpy(from.Row(0, y), plane.Row(0, y), image.width);
    for (int pass = 0; pass < 2 * kBoxPasses; ++pass) {
      const bool is_down = pass >= kBoxPasses;
      if (!is_down) RepeatEdges(from, margin);
      HWY_DYNAMIC_DISPATCH(BoxPass)(from, is_down, is_down ? down : across, pass + 1 < 2 * kBoxPasses ? to : plane);
      std::swap(from, to);
    }
  }
}

}  // namespace seekless::image
#endif
