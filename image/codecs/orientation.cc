#include "image/codecs/orientation.h"

#include <utility>

namespace seekless::image {

void CopyOriented(const Planes& stored, int orientation, const Planes& out) {
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  // How far a step along each axis of `out` moves in `stored`.
  ptrdiff_t x_step = from_right ? -1 : 1;
  ptrdiff_t y_step = from_bottom ? -stored.row_stride : stored.row_stride;
  if (orientation >= 5) std::swap(x_step, y_step);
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
