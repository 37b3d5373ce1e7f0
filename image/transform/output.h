// Writes a finished image to its place in a batch.
#pragma once

#include "image/planes.h"
#include "image/transform/kernels/store.h"
#include "seekless/types.h"

namespace seekless::image {

// `image` belongs to a Canvas. `values` is ignored for a uint8 destination, and the destination's type always wins over
// that of `values`.
void WriteImage(const Planes& image, const ValueMap& values, const Destination& destination);

// Overwrites part of an image of this shape in a floating-point destination.
void WritePatch(const Patch& patch, int channels, Size size, const Destination& destination);

}  // namespace seekless::image
