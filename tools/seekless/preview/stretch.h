// Shows the numbers of a deep image, which have no natural black and white.
#pragma once

#include "seekless/batch.h"
#include "seekless/pack.h"

namespace seekless::tools {

// `view` holds one image of float32, channels last. Its first three bands become red, green and blue, or if it has
// fewer, its first becomes grey. Each band's 2nd percentile is black and its 98th white. NaN is black.
RgbImage Stretched(const Images& view);

}  // namespace seekless::tools
