// The geometry of decoding a JPEG at a half, a quarter or an eighth of its size, ahead of a resize that shrinks it
// more.
#pragma once

#include "image/resample.h"
#include "seekless/types.h"

namespace seekless::image {

// The largest of 1, 2, 4 and 8 that leaves the resize to shrink both sides at least `gap` times, which is 1 or more.
int ChooseReduction(const Resampling& resampling, double gap);

// A pixel stands for a square of `reduction` pixels a side, or for what is left of one at the stored image's end.
inline Size ReducedSize(Size size, int reduction) { return CellsUnder(WholeOf(size), {reduction, reduction}).size(); }

// The same picture, taken from the reduced image. `size` is that of the upright image, before it is reduced.
Resampling ReducedResampling(Resampling resampling, int reduction, Size size, int orientation);

}  // namespace seekless::image
