// Convolutions from one image of a Canvas to another of the same shape.
#pragma once

#include "image/planes.h"

namespace seekless::image {

inline constexpr int kMaxBlurKernel = 255;
inline constexpr int kMaxBoxBlurRadius = 32;

// torchvision's gaussian_blur, which reflects at the edges. Each side of `kernel` is odd, and less than twice the
// image's.
void Blur(const Planes& in, Size kernel, double sigma, PlaneBuffer& scratch, const Planes& out);

// Pillow's GaussianBlur, in place. Each radius is from 0 to kMaxBoxBlurRadius.
void BlurWithBoxes(const Planes& image, float radius_across, float radius_down, PlaneBuffer& scratch);

// Pillow's ImageEnhance.Sharpness.
void AdjustSharpness(const Planes& in, double factor, const Planes& out);

}  // namespace seekless::image
