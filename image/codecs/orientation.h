// Applies an EXIF orientation, 1 to 8.
#pragma once

#include "image/bands.h"
#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// What makes a stored image upright, in this order.
struct Turn {
  bool swaps_axes = false;
  bool mirrors_x = false;
  bool mirrors_y = false;
};

inline Turn TurnOf(int orientation) {
  constexpr Turn kTurns[] = {{false, false, false}, {false, true, false}, {false, true, true}, {false, false, true},
                             {true, false, false},  {true, true, false},  {true, true, true},  {true, false, true}};
  return kTurns[orientation - 1];
}

inline Size OrientedSize(Size size, int orientation) {
  return TurnOf(orientation).swaps_axes ? Size{size.height, size.width} : size;
}

// Where a box of the upright image, which has this `size`, lies in the stored one.
Box StoredBox(Box box, Size size, int orientation);

// Writes `stored` the right way up, as Pillow's exif_transpose does. `out` has the oriented size.
void CopyOriented(const Planes& stored, int orientation, const Planes& out);
void CopyOriented(const Bands& stored, int orientation, const Bands& out);

}  // namespace seekless::image
