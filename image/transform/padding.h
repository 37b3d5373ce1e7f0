// Crops that reach beyond the image.
#pragma once

#include "image/transform/canvas.h"
#include "seekless/transforms.h"

namespace seekless::image {

// The position, from 0 to length - 1, that a position beyond the edge repeats. `mode` is not constant.
int RepeatedPosition(int position, int length, transforms::PaddingMode mode);

// Crops to `box`, of which any part may lie outside the image.
void CropPadded(Canvas& canvas, const Box& box, transforms::PaddingMode mode, const Color& fill);

}  // namespace seekless::image
