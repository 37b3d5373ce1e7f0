// Affine maps as Pillow's Image.transform does them, from one image of a Canvas to another of the same shape.
#pragma once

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

  double SourceX(int column, int row) const { return xx * (column + 0.5) + xy * (row + 0.5) + x0; }
  double SourceY(int column, int row) const { return yx * (column + 0.5) + yy * (row + 0.5) + y0; }
};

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
