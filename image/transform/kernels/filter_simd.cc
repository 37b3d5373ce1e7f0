#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>

#include "image/simd.h"
#include "image/transform/kernels/color.h"
#include "image/transform/kernels/filter.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform/kernels/filter_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/transform/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

using Words = hn::CappedTag<uint16_t, 32>;
using WordBytes = hn::Rebind<uint8_t, Words>;

// Between the two passes a level has 7 bits of fraction, so that the sum of two still fits 16 bits.
constexpr int kFractionBits = 7;

// Weight k applies to the pair of pixels k to either side, and weight 0 to the centre twice. 65536 stands for 1.
using PairWeights = std::span<const uint16_t>;

// Each product drops half a unit on average.
HWY_INLINE uint16_t DroppedUnits(PairWeights weights) { return weights.size() / 2; }

void BlurDown(const Planes& in, int channel, int y, PairWeights weights, uint16_t* HWY_RESTRICT out) {
  const Words words;
  const uint8_t* above[kMaxBlurKernel / 2 + 1];
  const uint8_t* below[kMaxBlurKernel / 2 + 1];
  const int last = in.height - 1;
  for (int k = 0; k < static_cast<int>(weights.size()); ++k) {
    above[k] = in.Row(channel, std::abs(y - k));
    below[k] = in.Row(channel, last - std::abs(last - y - k));
  }
  for (int x = 0; x < in.width; x += hn::Lanes(words)) {
    auto sum = hn::Set(words, DroppedUnits(weights));
    for (size_t k = 0; k < weights.size(); ++k) {
      const auto pair = hn::Add(hn::PromoteTo(words, hn::LoadU(WordBytes(), above[k] + x)),
                                hn::PromoteTo(words, hn::LoadU(WordBytes(), below[k] + x)));
      sum = hn::Add(sum, hn::MulHigh(hn::ShiftLeft<kFractionBits>(pair), hn::Set(words, weights[k])));
    }
    hn::StoreU(sum, words, out + x);
  }
}

// `row` has room for the reflections on both sides.
void BlurAcross(uint16_t* row, int width, PairWeights weights, uint8_t* HWY_RESTRICT out) {
  const Words words;
  for (int k = 1; k < static_cast<int>(weights.size()); ++k) {
    row[-k] = row[k];
    row[width - 1 + k] = row[width - 1 - k];
  }
  for (int x = 0; x < width; x += hn::Lanes(words)) {
    auto sum = hn::Set(words, DroppedUnits(weights) + (1 << (kFractionBits - 1)));
    for (size_t k = 0; k < weights.size(); ++k) {
      const auto pair = hn::Add(hn::LoadU(words, row + x - k), hn::LoadU(words, row + x + k));
      sum = hn::Add(sum, hn::MulHigh(pair, hn::Set(words, weights[k])));
    }
    const auto levels = hn::BitCast(hn::RebindToSigned<Words>(), hn::ShiftRight<kFractionBits>(sum));
    hn::StoreU(hn::DemoteTo(WordBytes(), levels), WordBytes(), out + x);
  }
}

HWY_INLINE IntVec SumOfThree(const uint8_t* middle) {
  return hn::Add(hn::Add(LoadIntLevels(middle - 1), LoadIntLevels(middle)), LoadIntLevels(middle + 1));
}

}  // namespace

void BlurPlanes(const Planes& in, PairWeights across, PairWeights down, uint16_t* row, const Planes& out) {
  for (int c = 0; c < in.channels; ++c) {
    for (int y = 0; y < in.height; ++y) {
      BlurDown(in, c, y, down, row);
      BlurAcross(row, in.width, across, out.Row(c, y));
    }
  }
}

// Blends with a 3 x 3 mean in which the centre counts five times. The outermost pixels stay as they are.
void SharpenPlanes(const Planes& in, float factor, const Planes& out) {
  const int width = in.width;
  for (int c = 0; c < in.channels; ++c) {
    for (int y = 0; y < in.height; ++y) {
      const uint8_t* from = in.Row(c, y);
      uint8_t* to = out.Row(c, y);
      if (y == 0 || y == in.height - 1) {
        std::memcpy(to, from, width);
        continue;
      }
      for (int x = 1; x < width - 1; x += hn::Lanes(FloatLanes())) {
        const uint8_t* at = from + x;
        const IntVec centre = LoadIntLevels(at);
        const IntVec square = hn::Add(hn::Add(SumOfThree(at - width), SumOfThree(at)), SumOfThree(at + width));
        const FloatVec mean = hn::Mul(ToFloats(hn::Add(square, hn::ShiftLeft<2>(centre))), Splat(1.0f / 13));
        StoreTruncated(Blend(ToFloats(Nearest(mean)), ToFloats(centre), factor), to + x);
      }
      to[0] = from[0];
      to[width - 1] = from[width - 1];
    }
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {
namespace {

using WeightStorage = std::array<uint16_t, kMaxBlurKernel / 2 + 1>;

// The PairWeights of a Gaussian, without the outer ones that are too small to matter.
std::span<const uint16_t> GaussianPairs(int kernel, double sigma, WeightStorage& weights) {
  constexpr int kHalf = 1 << 15;        // what the weights add up to, since each counts twice
  constexpr double kNegligible = 2e-4;  // of the centre's weight; a twentieth of a level
  std::array<double, kMaxBlurKernel / 2 + 1> bell = {0.5};
  double total = bell[0];
  int count = 1;
  for (; count <= kernel / 2; ++count) {
    bell[count] = std::exp(-0.5 * (count / sigma) * (count / sigma));
    if (bell[count] < kNegligible) break;
    total += bell[count];
  }
  // Rounding the running sum keeps the total exact.
  double sum = 0;
  int given = 0;
  for (int k = 0; k < count; ++k) {
    sum += bell[k];
    weights[k] = std::lround(sum / total * kHalf) - given;
    given += weights[k];
  }
  return {weights.data(), static_cast<size_t>(count)};
}

}  // namespace

HWY_EXPORT(BlurPlanes);
HWY_EXPORT(SharpenPlanes);

void Blur(const Planes& in, Size kernel, double sigma, PlaneBuffer& scratch, const Planes& out) {
  constexpr int kMargin = kMaxBlurKernel / 2 + 1;
  const int row_bytes = (in.width + 2 * kMargin) * sizeof(uint16_t);
  uint16_t* row = reinterpret_cast<uint16_t*>(scratch.Reset(1, {row_bytes, 1}).data) + kMargin;
  WeightStorage across;
  WeightStorage down;
  HWY_DYNAMIC_DISPATCH(BlurPlanes)
  (in, GaussianPairs(kernel.width, sigma, across), GaussianPairs(kernel.height, sigma, down), row, out);
}

void AdjustSharpness(const Planes& in, double factor, const Planes& out) {
  HWY_DYNAMIC_DISPATCH(SharpenPlanes)(in, std::min(factor, kMaxBlendFactor), out);
}

}  // namespace seekless::image
#endif
