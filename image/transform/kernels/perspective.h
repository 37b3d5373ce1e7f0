// Perspective maps as Pillow's Image.transform does them, from one image of a Canvas to another.
#pragma once

#include <array>
#include <optional>

#include "image/planes.h"
#include "image/transform/kernels/warp.h"

namespace seekless::image {

// The output's point (x, y) shows the input's point numerator(x, y) / (wx * x + wy * y + 1).
struct Perspective {
  Affine numerator;
  double wx = 0;
  double wy = 0;

  Point operator()(Point p) const {
    const Point scaled = numerator(p);
    const double w = wx * p.x + wy * p.y + 1;
    return {scaled.x / w, scaled.y / w};
  }
};

// The map under which each point of `output` shows the matching one of `input`, rounded to float32 as torchvision's is.
// There is none if three points of either lie on a line.
std::optional<Perspective> PerspectiveBetween(const std::array<Point, 4>& output, const std::array<Point, 4>& input);

void WarpInPerspective(const Planes& in, const Perspective& map, const WarpStyle& style, const Planes& out);

}  // namespace seekless::image
