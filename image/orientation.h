// The eight EXIF orientations: each is a mirroring of either axis, with or without a transposition.
#pragma once

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// Maps between an image as its file stores it and as it is shown.
class Orientation {
 public:
  // Throws CorruptDataError unless `exif` is from 1 to 8.
  explicit Orientation(int exif);

  bool is_identity() const { return !transposed_ && !mirrored_x_ && !mirrored_y_; }
  Size StoredSize(Size shown) const { return transposed_ ? Size{shown.height, shown.width} : shown; }
  // Where `box`, of a shown image of size `shown`, lies in the stored one.
  Box StoredBox(const Box& box, Size shown) const;
  // Copies the pixels. `stored` has the size StoredSize(shown.size()).
  void Apply(const Planes& stored, const Planes& shown) const;

 private:
  bool transposed_;
  bool mirrored_x_;  // along the stored image's axes
  bool mirrored_y_;
};

}  // namespace seekless::image
