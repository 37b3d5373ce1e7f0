// Convolutions from one image of a Canvas to another of the same shape.
#pragma once

#include "image/planes.h"

namespace seekless::image {

inline constexpr int kMaxBlurKernel = 255;

// torchvision's gaussian_blur, which reflects at the edges. Each side of `kernel` is odd, and less than twice the
// image's.
void Blur(const Planes& in, Size kernel, double sigma, PlaneBuffer& scratch, const Planes& out);

// Pillow's ImageEnhance.Sharpness.
void AdjustSharpness(const Planes& in, double factor, const Planes& out);

}  // namespace seekless::image
