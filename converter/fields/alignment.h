// Turns a mask, a second image or boxes the way that a reader will see their image. A camera may store a picture
// sideways with an EXIF tag, and a field may have been drawn on either form.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "format/bytes.h"
#include "seekless/fields.h"
#include "seekless/types.h"

namespace seekless::converter {

// A picture as its file holds it.
struct StoredPicture {
  Size size;
  int orientation = 1;  // that its EXIF tag states

  // From the header alone. The size is 0 where that cannot be read.
  static StoredPicture Of(format::Bytes file);
};

struct Alignment {
  int orientation = 1;      // to apply to the field
  bool is_assumed = false;  // it would fit the stored picture too, and was taken to be drawn on the upright one
};

struct AlignmentRules {
  bool exif_rotate = false;
  bool allows_multiples = false;  // of the image's size
  std::string_view drawn_on;      // "stored" or "upright", where the user has said which
};

// `field` is absent where nothing says what it was drawn on. Throws CorruptDataError, with the cause alone, where it
// fits neither form, and where it fits both unless the images are turned upright.
Alignment Align(const StoredPicture& image, const std::optional<StoredPicture>& field, AlignmentRules rules);

// The size of the picture that boxes were drawn on, given any that their file states and the option `boxes_on`. Where
// EXIF turns an image by a quarter, exporters state the size in its header whichever picture was shown. Without the
// option, such boxes must fit only the upright picture, or else this throws CorruptDataError with the cause alone.
std::optional<Size> TrustedSize(const StoredPicture& image, std::optional<Size> stated,
                                std::span<const LabelledBox> boxes, std::string_view boxes_on);

// The orientation that equals `first`, followed by `second`.
int BothOrientations(int first, int second);

// Takes boxes from a picture of the size `from`, through an orientation, to one of the size `to`.
void MoveBoxes(std::span<LabelledBox> boxes, Size from, int orientation, Size to);

}  // namespace seekless::converter
