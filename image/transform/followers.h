#pragma once

namespace seekless::image {

// Which fields follow the geometry of each image.
struct Followers {
  bool masks = false;
  bool byte_masks = false;  // whether any mask is uint8
  bool second_images = false;
  int box_fields = 0;

  bool any() const { return masks || second_images || box_fields > 0; }

  friend bool operator==(const Followers&, const Followers&) = default;
};

}  // namespace seekless::image
