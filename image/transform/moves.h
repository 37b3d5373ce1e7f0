// How steps move pixels: each move is noted in the canvas's Geometry, and made on its image at that image's Zoom.
#pragma once

#include "image/transform/canvas.h"
#include "image/transform/geometry.h"

namespace seekless::image {

// These throw UsageError for a box or a size that is off the geometry's grid.
void Make(const CropMove& move, Canvas& canvas);
void Make(const ResizeMove& move, Canvas& canvas);
void Make(const FlipMove& move, Canvas& canvas);
void Make(const WarpMove& move, Canvas& canvas);

// The same part of an image at this zoom, rounded down.
Box Zoomed(const Box& box, Zoom zoom);
inline Size Zoomed(Size size, Zoom zoom) { return Zoomed(WholeOf(size), zoom).size(); }

}  // namespace seekless::image
