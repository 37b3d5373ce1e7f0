// Boxes follow an image's geometry as in torchvision's v2.
#pragma once

#include <vector>

#include "image/transform/geometry.h"

namespace seekless::image {

// Takes boxes of the stored image through every move so far.
void MoveBoxes(const Geometry& geometry, std::vector<LabelledBox>& boxes);

bool IsCenteredInside(const LabelledBox& box, const Box& area);

}  // namespace seekless::image
