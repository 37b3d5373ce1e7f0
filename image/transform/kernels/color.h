// Colour changes with Pillow's arithmetic, in place on the planes of a Canvas.
#pragma once

#include <cstdint>

#include "image/planes.h"

namespace seekless::image {

// Larger factors could overflow the kernels, and already take every level that differs at all to 0 or 255.
inline constexpr double kMaxBlendFactor = 1000;

void AdjustBrightness(const Planes& image, double factor);
void AdjustContrast(const Planes& image, double factor, int mean_luma);
void AdjustSaturation(const Planes& image, double factor);
// Turns the hue by between -0.5 and 0.5 of the circle.
void AdjustHue(const Planes& image, double turn);

int64_t SumOfLuma(const Planes& image);

// Writes the luma of three planes to every plane of `out`, which may be `image`.
void ConvertToGray(const Planes& image, const Planes& out);

}  // namespace seekless::image
