#pragma once

#include "image/transform/canvas.h"

namespace seekless::image {

// Blends the image with its mean luma, as Pillow does.
void AdjustContrast(Canvas& canvas, double factor);

}  // namespace seekless::image
