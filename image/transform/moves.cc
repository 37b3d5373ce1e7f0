#include "image/transform/moves.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "image/transform/band_canvas.h"
#include "image/transform/padding.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

Box ZoomedExactly(const Box& box, const Canvas& canvas) {
  const Geometry& geometry = canvas.geometry();
  if (geometry.OnGrid(box) != box) {
    throw UsageError(
        fmt::format("a second image is 1/{0} of its size, so sizes and padding must be multiples of {0}, but a step "
                    "makes {1} x {2} "
                    "pixels, starting at ({3}, {4})",
                    geometry.layout().grid, box.width(), box.height(), box.left, box.top));
  }
  return Zoomed(box, canvas.zoom());
}

}  // namespace

Box Zoomed(const Box& box, Zoom zoom) {
  if (zoom == Zoom{}) return box;
  const auto zoomed = [zoom](int64_t position) {
    position = position * zoom.times / zoom.over;
    if (std::abs(position) > 1 << 29) throw UsageError("a step would make a second image too long; crop it first");
    return static_cast<int>(position);
  };
  return {zoomed(box.left), zoomed(box.top), zoomed(box.right), zoomed(box.bottom)};
}

void Make(const CropMove& move, Canvas& canvas) {
  const Box box = ZoomedExactly(move.box, canvas);
  if (BandCanvas* const bands = canvas.bands()) {
    bands->Crop(box, move.mode, move.background.numbers);
  } else {
    CropPadded(canvas, box, move.mode, move.background.color);
  }
  canvas.geometry().Add(move, move.box.size());
}

void Make(const ResizeMove& move, Canvas& canvas) {
  const Size size = ZoomedExactly(WholeOf(move.size), canvas).size();
  if (BandCanvas* const bands = canvas.bands()) {
    bands->Resize(size, move.filter);
  } else {
    canvas.Resize(size, IsNearest(move.filter) ? Interpolation::kNearest : move.filter);
  }
  canvas.geometry().Add(move, move.size);
}

void Make(const FlipMove& move, Canvas& canvas) {
  canvas.geometry().Add(move);
  if (BandCanvas* const bands = canvas.bands()) return bands->Flip(move.is_vertical);
  if (!move.is_vertical) return canvas.Mirror();
  const Planes in = canvas.Pixels();
  const Planes out = canvas.Replace(in.channels, in.size());
  for (int c = 0; c < in.channels; ++c) {
    for (int y = 0; y < in.height; ++y) std::copy_n(in.Row(c, in.height - 1 - y), in.width, out.Row(c, y));
  }
}

void Make(const WarpMove& move, Canvas& canvas) {
  const double zoom = static_cast<double>(canvas.zoom().times) / canvas.zoom().over;
  Perspective map = move.map;
  map.numerator.x0 *= zoom;
  map.numerator.y0 *= zoom;
  map.wx /= zoom;
  map.wy /= zoom;
  const WarpStyle style = {move.filter, move.background.color};
  const Size size = ZoomedExactly(WholeOf(move.size), canvas).size();
  const Planes in = canvas.Pixels();
  if (move.kind == WarpMove::Kind::kPerspective) {
    WarpInPerspective(in, map, style, canvas.Replace(in.channels, size));
  } else {
    PlaneBuffer& scratch = canvas.scratch();  // for the input's size, so before Replace
    Warp(in, map.numerator, style, scratch, canvas.Replace(in.channels, size));
  }
  canvas.geometry().Add(move, move.size);
}

}  // namespace seekless::image
