// The filter taps of a resize along one axis, equal to Pillow's to the last bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "seekless/types.h"

namespace seekless::image {

// Weights are fixed-point numbers with this many bits after the point.
inline constexpr int kWeightBits = 22;

// Whether some weights are negative, so that a result can lie beyond all of its inputs.
inline bool Overshoots(Interpolation filter) {
  return filter == Interpolation::kBicubic || filter == Interpolation::kLanczos;
}

// How much of the first and of the last input sample lies outside the picture, each below 1, as with the box of
// Pillow's resize. Only a reduction has any, and not with the nearest filter.
struct Overhang {
  double before = 0;
  double after = 0;

  friend bool operator==(const Overhang&, const Overhang&) = default;
};

// A resize from `in_size` to `out_size` samples, of which only the outputs in [begin, end) are wanted.
struct Axis {
  int in_size = 0;
  int out_size = 0;
  int begin = 0;
  int end = 0;
  Interpolation filter = Interpolation::kBilinear;
  Overhang overhang;

  friend bool operator==(const Axis&, const Axis&) = default;
};

// The input samples in [first, first + count).
struct Taps {
  int first = 0;
  int count = 0;

  int end() const { return first + count; }
};

// How far from an output's centre the filter reaches, where the image does not shrink.
double SupportOf(Interpolation filter);
// The weight at such an offset, of the bilinear, the bicubic or the Lanczos filter.
double FilterAt(Interpolation filter, double offset);

// The inputs that the wanted outputs may depend on.
Taps Reach(const Axis& axis);

// Keeps its memory between uses.
class AxisWeights {
 public:
  void Compute(const Axis& axis);

  // Outputs count from the axis's `begin`. Neither the first tap nor the last ever moves back as the output advances.
  int outputs() const { return static_cast<int>(taps_.size()); }
  Taps taps(int output) const { return taps_[output]; }
  // Zeros follow an output's own weights, up to max_taps().
  const int32_t* weights(int output) const { return &weights_[output * stride_]; }
  int max_taps() const { return max_taps_; }
  bool may_be_negative() const { return may_be_negative_; }

 private:
  void ComputeNearest(const Axis& axis);
  template <class Filter>
  void ComputeFiltered(const Axis& axis);

  std::vector<Taps> taps_;
  std::vector<int32_t> weights_;
  std::vector<double> unscaled_;
  size_t stride_ = 0;
  int max_taps_ = 0;
  bool may_be_negative_ = false;
};

}  // namespace seekless::image
