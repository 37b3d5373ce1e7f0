// Crops that reach beyond the image.
#pragma once

#include "image/transform/canvas.h"
#include "seekless/transforms.h"

namespace seekless::image {

// An image of this size and its padding, relative to the image.
inline Box Padded(Size size, const transforms::Padding& padding) {
  return {-padding.left, -padding.top, size.width + padding.right, size.height + padding.bottom};
}

// The position, from 0 to length - 1, that a position beyond the edge repeats.
int RepeatedPosition(int position, int length, transforms::PaddingMode mode);

// Crops to `box`, of which any part may lie outside the image.
void CropPadded(Canvas& canvas, const Box& box, transforms::PaddingMode mode, const Color& fill);

}  // namespace seekless::image
