// The two passes of a resize by AVX-512's dot products of bytes, each of which sums four taps for 16 outputs. A 22-bit
// weight is three signed bytes, so the results are exactly those of kernels.h.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/planes.h"
#include "image/resize/column_plan.h"
#include "image/resize/weights.h"

namespace seekless::image {

// Between the passes, each 32-bit lane holds a column's samples of the last four rows, the latest in its top byte.
// Keeps its memory between uses.
class DotFilter {
 public:
  static constexpr int kMostTapsDown = 32;

  // As ColumnPlan::Compute. Returns false if the CPU lacks the instructions, or 16 columns' taps span over 64 samples.
  bool Plan(const AxisWeights& weights, int origin, bool flip);

  // In a row between the passes, for each plane.
  int octets() const { return 2 * static_cast<int>(offsets_.size()); }

  // As FilterAcross. `previous` is what it wrote for the row above, and may be `out`.
  void Across(const Planes& in, int y, const Octet* previous, Octet* out) const;
  // As FilterDown.
  static void Down(std::span<const Octet* const> rows, const int32_t* weights, const Planes& out, int y);

 private:
  // A byte for each of 16 columns and each of four taps.
  struct alignas(64) TapBytes {
    uint8_t bytes[64];
  };

  int quads_ = 0;  // of taps
  bool clamps_ = false;
  std::vector<int32_t> offsets_;  // of the input window of each 16 columns
  // For each window and each quad: the taps' places in the window, then their weights' three bytes from the lowest.
  std::vector<TapBytes> table_;
};

}  // namespace seekless::image
