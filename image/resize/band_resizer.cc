#include "image/resize/band_resizer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

namespace seekless::image {
namespace {

// As in PyTorch, halves go up in uint8, and to the even neighbour in the other types.
template <typename Number>
Number NearestNumber(float value) {
  if constexpr (std::is_floating_point_v<Number>) {
    return value;
  } else {
    using Limits = std::numeric_limits<Number>;
    value = std::clamp<float>(value, Limits::min(), Limits::max());
    constexpr float kRounder = 0x1.8p23F;  // floats of this size have no fraction
    const float even = value + kRounder - kRounder;
    return static_cast<Number>(std::is_same_v<Number, uint8_t> && value - even == 0.5F ? even + 1 : even);
  }
}

// `Real` is the type that the positions and the weights are worked out in.
template <typename Real, typename Weights>
void PlaceFilter(int in_size, int out_size, Interpolation filter, Weights& out) {
  out.taps.resize(out_size);
  if (in_size == out_size) {
    out.stride = 0;
    out.values.assign(1, 1);
    for (int i = 0; i < out_size; ++i) out.taps[i] = {i, 1};
    return;
  }
  const Real scale = static_cast<Real>(in_size) / static_cast<Real>(out_size);
  const Real support = static_cast<Real>(SupportOf(filter)) * std::max<Real>(scale, 1);
  const Real narrowing = 1 / std::max<Real>(scale, 1);
  out.stride = 2 * static_cast<size_t>(std::ceil(support)) + 1;
  out.values.assign(out_size * out.stride, 0);
  for (int i = 0; i < out_size; ++i) {
    const auto center = static_cast<Real>(scale * (i + 0.5));
    const int first = std::clamp(static_cast<int>(std::floor(center - support + 0.5)), 0, in_size - 1);
    const int end = std::clamp(static_cast<int>(std::floor(center + support + 0.5)), first + 1, in_size);
    const int count = static_cast<int>(std::min<size_t>(end - first, out.stride));
    out.taps[i] = {first, count};
    const auto weight = [&](int tap) {
      const auto offset = static_cast<Real>((static_cast<Real>(first + tap) - center + 0.5) * narrowing);
      return static_cast<Real>(FilterAt(filter, offset));
    };
    Real sum = 0;
    for (int tap = 0; tap < count; ++tap) sum += weight(tap);
    for (int tap = 0; tap < count && sum != 0; ++tap)
      out.values[i * out.stride + tap] = static_cast<float>(weight(tap) / sum);
  }
}

// For uint8, PyTorch works in double precision, and then keeps as many bits of the weights as fit in an int16.
template <typename Weights>
void PlaceFilterOnBytes(int in_size, int out_size, Interpolation filter, Weights& out) {
  PlaceFilter<double>(in_size, out_size, filter, out);
  const float largest = std::ranges::max(out.values);
  float unit = 1;
  while (unit < 0x1p22F && std::round(2 * unit * largest) <= INT16_MAX) unit *= 2;
  for (float& weight : out.values) weight = std::round(weight * unit) / unit;
}

}  // namespace

// PyTorch places the filter in float32. In a large image of 16 bits, double precision would differ by several levels.
void BandResizer::Weights::Compute(int in_size, int out_size, Interpolation filter) {
  PlaceFilter<float>(in_size, out_size, filter, *this);
}

template <typename Number>
void BandResizer::RunBand(const Bands& in, int band, const Bands& out) {
  const size_t width = out.size().width;
  for (int y = 0; y < in.size().height; ++y) {
    const auto* const from = in.Row<Number>(band, y);
    float* const to = &narrowed_[y * width];
    for (size_t x = 0; x < width; ++x) {
      const Taps taps = across_.taps[x];
      const float* const weights = &across_.values[x * across_.stride];
      float sum = 0;
      for (int tap = 0; tap < taps.count; ++tap) sum += weights[tap] * from[taps.first + tap];
      // PyTorch keeps uint8 between the two passes, and makes floats of the other types.
      to[x] = std::is_same_v<Number, uint8_t> ? NearestNumber<uint8_t>(sum) : sum;
    }
  }
  for (int y = 0; y < out.size().height; ++y) {
    row_.assign(width, 0);
    float* const sums = row_.data();
    const Taps taps = down_.taps[y];
    for (int tap = 0; tap < taps.count; ++tap) {
      const float weight = down_.values[y * down_.stride + tap];
      const float* const from = &narrowed_[(taps.first + tap) * width];
      for (size_t x = 0; x < width; ++x) sums[x] += weight * from[x];
    }
    std::transform(sums, sums + width, out.Row<Number>(band, y), [](float sum) { return NearestNumber<Number>(sum); });
  }
}

void BandResizer::Run(const Bands& in, Interpolation filter, const Bands& out) {
  if (in.dtype == DataType::kUint8) {
    PlaceFilterOnBytes(in.size().width, out.size().width, filter, across_);
    PlaceFilterOnBytes(in.size().height, out.size().height, filter, down_);
  } else {
    across_.Compute(in.size().width, out.size().width, filter);
    down_.Compute(in.size().height, out.size().height, filter);
  }
  narrowed_.resize(BytesToRun(in.size(), out.size()) / sizeof(float));
  WithNumberType(in.dtype, [&]<typename Number>(Number) {
    for (int band = 0; band < in.count(); ++band) RunBand<Number>(in, band, out);
  });
}

}  // namespace seekless::image
