#include "image/resize/weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>

// The order of the floating-point operations is Pillow's. Another order would round some weights the other way.
namespace seekless::image {
namespace {

// Each filter is given the offset of an input sample from the output's centre.
struct BoxFilter {
  static constexpr double kSupport = 0.5;
  static double At(double offset) { return offset > -kSupport && offset <= kSupport ? 1 : 0; }
};

struct HammingFilter {
  static constexpr double kSupport = 1;
  static double At(double offset) {
    const double angle = std::abs(offset) * std::numbers::pi;
    if (angle == 0) return 1;
    return std::abs(offset) < kSupport ? std::sin(angle) / angle * (0.54f + 0.46f * std::cos(angle)) : 0;
  }
};

struct TriangleFilter {
  static constexpr double kSupport = 1;
  static double At(double offset) { return std::max(1 - std::abs(offset), 0.0); }
};

struct CubicFilter {
  static constexpr double kSupport = 2;
  static double At(double offset) {
    constexpr double kA = -0.5;
    const double distance = std::abs(offset);
    if (distance < 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
    return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * kA : 0;
  }
};

struct LanczosFilter {
  static constexpr double kSupport = 3;
  static double Sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }
  static double At(double offset) {
    const double distance = std::abs(offset);
    return distance < kSupport ? Sinc(distance) * Sinc(distance / kSupport) : 0;
  }
};

// Where an output's filter lies on the input. It widens with the reduction, which is what antialiases.
struct Footprint {
  Footprint(const Axis& axis, double filter_support)
      : in_size(axis.in_size),
        origin(axis.overhang.before),
        scale((axis.in_size - origin - axis.overhang.after) / axis.out_size),
        widening(std::max(scale, 1.0)),
        support(filter_support * widening) {}

  double Center(int output) const { return origin + (output + 0.5) * scale; }
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): as Pillow rounds
  static int Round(double position) { return static_cast<int>(position + 0.5); }
  Taps TapsOf(int output) const {
    const int first = std::max(Round(Center(output) - support), 0);
    return {first, std::min(Round(Center(output) + support), in_size) - first};
  }

  int in_size;
  double origin;
  double scale;
  double widening;
  double support;
};

// An axis that keeps its size is copied, whatever the filter.
bool PicksSamples(const Axis& axis) { return axis.filter == Interpolation::kNearest || axis.in_size == axis.out_size; }

}  // namespace

// The triangle's footprint is the Hamming filter's, and holds the nearest sample too.
double SupportOf(Interpolation filter) {
  if (filter == Interpolation::kBox) return BoxFilter::kSupport;
  if (filter == Interpolation::kLanczos) return LanczosFilter::kSupport;
  return filter == Interpolation::kBicubic ? CubicFilter::kSupport : TriangleFilter::kSupport;
}

double FilterAt(Interpolation filter, double offset) {
  if (filter == Interpolation::kLanczos) return LanczosFilter::At(offset);
  return filter == Interpolation::kBicubic ? CubicFilter::At(offset) : TriangleFilter::At(offset);
}

Taps Reach(const Axis& axis) {
  if (axis.in_size == axis.out_size) return {axis.begin, axis.end - axis.begin};
  const Footprint footprint(axis, SupportOf(axis.filter));
  const int first = footprint.TapsOf(axis.begin).first;
  return {first, footprint.TapsOf(axis.end - 1).end() - first};
}

void AxisWeights::Compute(const Axis& axis) {
  taps_.resize(axis.end - axis.begin);
  may_be_negative_ = Overshoots(axis.filter);
  if (PicksSamples(axis)) {
    ComputeNearest(axis);
  } else if (axis.filter == Interpolation::kBilinear) {
    ComputeFiltered<TriangleFilter>(axis);
  } else if (axis.filter == Interpolation::kBicubic) {
    ComputeFiltered<CubicFilter>(axis);
  } else if (axis.filter == Interpolation::kBox) {
    ComputeFiltered<BoxFilter>(axis);
  } else if (axis.filter == Interpolation::kHamming) {
    ComputeFiltered<HammingFilter>(axis);
  } else {
    ComputeFiltered<LanczosFilter>(axis);
  }
}

void AxisWeights::ComputeNearest(const Axis& axis) {
  max_taps_ = 1;
  stride_ = 0;
  weights_.assign(1, 1 << kWeightBits);
  // Pillow adds the step up from the first output, and its rounding errors decide the ties.
  const double step = static_cast<double>(axis.in_size) / axis.out_size;
  double position = step / 2;
  for (int output = 0; output < axis.end; ++output) {
    if (output >= axis.begin) taps_[output - axis.begin] = {std::min(static_cast<int>(position), axis.in_size - 1), 1};
    position += step;
  }
}

template <class Filter>
void AxisWeights::ComputeFiltered(const Axis& axis) {
  const Footprint footprint(axis, Filter::kSupport);
  max_taps_ = 0;
  for (int i = 0; i < outputs(); ++i) {
    taps_[i] = footprint.TapsOf(axis.begin + i);
    max_taps_ = std::max(max_taps_, taps_[i].count);
  }
  stride_ = max_taps_;
  weights_.assign(outputs() * stride_, 0);
  unscaled_.resize(stride_);
  const double narrowing = 1 / footprint.widening;
  for (int i = 0; i < outputs(); ++i) {
    const Taps taps = taps_[i];
    const double center = footprint.Center(axis.begin + i);
    double sum = 0;
    for (int tap = 0; tap < taps.count; ++tap) {
      unscaled_[tap] = Filter::At((taps.first + tap - center + 0.5) * narrowing);
      sum += unscaled_[tap];
    }
    for (int tap = 0; tap < taps.count; ++tap) {
      const double weight = (sum == 0 ? 0 : unscaled_[tap] / sum) * (1 << kWeightBits);
      weights_[i * stride_ + tap] = static_cast<int32_t>(weight + std::copysign(0.5, weight));
    }
  }
}

}  // namespace seekless::image
