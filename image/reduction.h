// The geometry of decoding a JPEG at 1/2, 1/4 or 1/8 of its size, ahead of a resize that shrinks it further.
#pragma once

#include "image/resample.h"
#include "seekless/types.h"

namespace seekless::image {

// The largest of 1, 2, 4 and 8 that leaves the resize to shrink both sides at least `gap` times, which is 1 or more.
int ChooseReduction(const Resampling& resampling, double gap);

// The same picture, taken from the reduced image. `size` is that of the upright image, before it is reduced.
Resampling ReducedResampling(Resampling resampling, int reduction, Size size, int orientation);

}  // namespace seekless::image
