// Applies an EXIF orientation, 1 to 8.
#pragma once

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// Orientations 5 to 8 swap the sides.
inline Size OrientedSize(Size size, int orientation) { return orientation >= 5 ? Size{size.height, size.width} : size; }

// Writes `stored` the right way up, as Pillow's exif_transpose does. `out` has the oriented size.
void CopyOriented(const Planes& stored, int orientation, const Planes& out);

}  // namespace seekless::image
