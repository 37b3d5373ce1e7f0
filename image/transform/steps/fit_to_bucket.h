#pragma once

#include <vector>

#include "image/transform/geometry.h"
#include "seekless/transforms.h"

namespace seekless::image {

bool StartsWithFitToBucket(const std::vector<Transform>& steps);

// Where FitToBucket cropped the resized image. The geometry is that of steps which start with it.
Box BucketCropOf(const Geometry& geometry);

}  // namespace seekless::image
