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
  CopyOriented(Bands{stored}, orientation, Bands{out});
}

void CopyOriented(const Bands& stored, int orientation, const Bands& out) {
  const Turn turn = TurnOf(orientation);
  const bool from_right = turn.swaps_axes ? turn.mirrors_y : turn.mirrors_x;
  const bool from_bottom = turn.swaps_axes ? turn.mirrors_x : turn.mirrors_y;
  // How far a step along each axis of `out` moves in `stored`.
  ptrdiff_t x_step = from_right ? -1 : 1;
  ptrdiff_t y_step = (from_bottom ? -stored.bytes.row_stride : stored.bytes.row_stride) / stored.number_bytes();
  if (turn.swaps_axes) std::swap(x_step, y_step);
  const Size size = stored.size();
  WithNumberType(stored.dtype, [&]<typename Number>(Number) {
    for (int band = 0; band < out.count(); ++band) {
      const Number* corner =
          stored.Row<Number>(band, from_bottom ? size.height - 1 : 0) + (from_right ? size.width - 1 : 0);
      const ptrdiff_t across = x_step;  // a copy, which the stores cannot alias
      for (int y = 0; y < out.size().height; ++y) {
        const Number* const from = corner + y * y_step;
        auto* const row = out.Row<Number>(band, y);
        for (int x = 0, width = out.size().width; x < width; ++x) row[x] = from[x * across];
      }
    }
  });
}

}  // namespace seekless::image
