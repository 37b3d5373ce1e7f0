#include "image/codecs/orientation.h"

#include <utility>

namespace seekless::image {

Box StoredBox(Box box, Size size, int orientation) {
  const Turn turn = TurnOf(orientation);
  if (turn.mirrors_x) box = {size.width - box.right, box.top, size.width - box.left, box.bottom};
  if (turn.mirrors_y) box = {box.left, size.height - box.bottom, box.right, size.height - box.top};
  return turn.swaps_axes ? Box{box.top, box.left, box.bottom, box.right} : box;
}

void CopyOriented(const Planes& stored, int orientation, const Planes& out) {
  const Turn turn = TurnOf(orientation);
  const bool from_right = turn.swaps_axes ? turn.mirrors_y : turn.mirrors_x;
  const bool from_bottom = turn.swaps_axes ? turn.mirrors_x : turn.mirrors_y;
  // How far a step along each axis of `out` moves in `stored`.
  ptrdiff_t x_step = from_right ? -1 : 1;
  ptrdiff_t y_step = from_bottom ? -stored.row_stride : stored.row_stride;
  if (turn.swaps_axes) std::swap(x_step, y_step);
  for (int channel = 0; channel < out.channels; ++channel) {
    const uint8_t* corner =
        stored.Row(channel, from_bottom ? stored.height - 1 : 0) + (from_right ? stored.width - 1 : 0);
    for (int y = 0; y < out.height; ++y) {
      uint8_t* row = out.Row(channel, y);
      for (int x = 0, width = out.width; x < width; ++x) row[x] = corner[y * y_step + x * x_step];
    }
  }
}

}  // namespace seekless::image
