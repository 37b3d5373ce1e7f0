#include "image/orientation.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "seekless/error.h"

namespace seekless::image {

Orientation::Orientation(int exif)
    : transposed_(exif >= 5),
      mirrored_x_(exif == 2 || exif == 3 || exif == 7 || exif == 8),
      mirrored_y_(exif == 3 || exif == 4 || exif == 6 || exif == 7) {
  if (exif < 1 || exif > 8) throw CorruptDataError(fmt::format("the orientation is {}, not one of 1 to 8", exif));
}

Box Orientation::StoredBox(const Box& box, Size shown) const {
  const Size size = StoredSize(shown);
  Box stored = transposed_ ? Box{box.top, box.left, box.bottom, box.right} : box;
  if (mirrored_x_) stored = {size.width - stored.right, stored.top, size.width - stored.left, stored.bottom};
  if (mirrored_y_) stored = {stored.left, size.height - stored.bottom, stored.right, size.height - stored.top};
  return stored;
}

void Orientation::Apply(const Planes& stored, const Planes& shown) const {
  ptrdiff_t x_step = mirrored_x_ ? -1 : 1;
  ptrdiff_t y_step = mirrored_y_ ? -stored.row_stride : stored.row_stride;
  if (transposed_) std::swap(x_step, y_step);
  const int width = shown.width;
  for (int channel = 0; channel < shown.channels; ++channel) {
    const uint8_t* corner =
        stored.Row(channel, mirrored_y_ ? stored.height - 1 : 0) + (mirrored_x_ ? stored.width - 1 : 0);
    for (int y = 0; y < shown.height; ++y) {
      const uint8_t* from = corner + y * y_step;
      uint8_t* to = shown.Row(channel, y);
      if (x_step == 1) {
        std::copy_n(from, width, to);
      } else {
        for (int x = 0; x < width; ++x) to[x] = from[x * x_step];
      }
    }
  }
}

}  // namespace seekless::image
