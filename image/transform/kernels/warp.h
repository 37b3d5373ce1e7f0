// Affine maps as Pillow's Image.transform does them, from one image of a Canvas to another.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// The output's point (x, y) shows the input's (xx * x + xy * y + x0, yx * x + yy * y + y0). A pixel's centre is at
// half-integers.
struct Affine {
  double xx = 1;
  double xy = 0;
  double x0 = 0;
  double yx = 0;
  double yy = 1;
  double y0 = 0;

  Point operator()(Point p) const { return {xx * p.x + xy * p.y + x0, yx * p.x + yy * p.y + y0}; }
  double SourceX(int column, int row) const { return xx * (column + 0.5) + xy * (row + 0.5) + x0; }
  double SourceY(int column, int row) const { return yx * (column + 0.5) + yy * (row + 0.5) + y0; }
};

struct Bounds {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

// The bounds of the points to which `map` takes the corners of a rectangle.
template <typename Map>
Bounds BoundsUnder(const Map& map, const Bounds& of) {
  const std::array<Point, 4> p = {map({of.left, of.top}), map({of.right, of.top}), map({of.right, of.bottom}),
                                  map({of.left, of.bottom})};
  const auto [left, right] = std::minmax({p[0].x, p[1].x, p[2].x, p[3].x});
  const auto [top, bottom] = std::minmax({p[0].y, p[1].y, p[2].y, p[3].y});
  return {left, top, right, bottom};
}

inline bool IsNearest(Interpolation filter) {
  return filter == Interpolation::kNearest || filter == Interpolation::kNearestExact;
}

struct WarpStyle {
  Interpolation filter = Interpolation::kNearest;
  std::array<uint8_t, 3> fill = {};  // where the point is outside the input
};

void Warp(const Planes& in, const Affine& map, const WarpStyle& style, PlaneBuffer& scratch, const Planes& out);

// For Warp: the pixels that surround the input of InterpolateRow, copies of the nearest edge.
inline constexpr int kWarpBorder = 2;

// For Warp: columns `first` to `last` - 1 of row y, which show points inside the input. It may overwrite a vector's
// worth of pixels after them.
void InterpolateRow(const Planes& in, const Affine& map, Interpolation filter, int y, int first, int last,
                    const Planes& out);

}  // namespace seekless::image
