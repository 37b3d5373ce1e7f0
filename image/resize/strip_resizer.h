// Resizes an image as its rows arrive. Only the few rows that the next output row needs are kept between the passes.
#pragma once

#include <vector>

#include "image/planes.h"
#include "image/resize/column_plan.h"
#include "image/resize/dot_filter.h"
#include "image/resize/weights.h"

namespace seekless::image {

// Keeps its memory, and its weights for as long as an axis stays the same.
class StripResizer {
 public:
  // `out` has the size of the axes' wanted outputs.
  void Start(const Axis& across, const Axis& down, bool flip, const Planes& out);
  // The strips make up the Reach of both axes, from the top. They live in a PlaneBuffer, and have the planes of `out`
  // or a single one, which then fills them all.
  void Feed(const Planes& strip);

 private:
  void PrepareRing();
  void Copy(const Planes& strip, const Planes& out);
  void Filter(const Planes& strip, const Planes& out);

  Axis across_;  // what `columns_` and `plan_` are for
  Axis down_;    // what `rows_` is for
  bool plan_flips_ = false;
  AxisWeights columns_;
  AxisWeights rows_;
  bool uses_dots_ = false;  // and then `dots_` stands in for `plan_`
  ColumnPlan plan_;
  DotFilter dots_;

  std::vector<Octet> ring_;
  // Input row y is at ring_rows_[y & ring_mask_]. The list goes round twice, so an output's rows are adjacent in it.
  std::vector<Octet*> ring_rows_;
  int ring_mask_ = 0;

  Planes out_;
  bool flip_ = false;
  bool only_copies_ = false;
  int next_input_ = 0;
  int next_output_ = 0;
};

}  // namespace seekless::image
