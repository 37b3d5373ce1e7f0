#include "converter/fields/alignment.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "format/fields.h"
#include "image/codecs/codecs.h"
#include "image/codecs/orientation.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

// The orientation that, followed by `second`, equals `whole`.
int OrientationBefore(int second, int whole) {
  // Every orientation moves this box elsewhere.
  constexpr Size kSquare{4, 4};
  constexpr Box kProbe{0, 0, 2, 1};
  int first = 1;
  while (image::StoredBox(image::StoredBox(kProbe, kSquare, second), kSquare, first) !=
         image::StoredBox(kProbe, kSquare, whole)) {
    ++first;
  }
  return first;
}

}  // namespace

StoredPicture StoredPicture::Of(format::Bytes file) {
  const std::optional<Codec> codec = image::SniffCodec(file);
  if (!codec) return {};
  return {image::CostOfDecoding(*codec, file).size, image::ExifOrientation(*codec, file)};
}

Alignment Align(const StoredPicture& image, const std::optional<StoredPicture>& field, AlignmentRules rules) {
  const auto fit = [&](Size a, Size b) { return rules.allows_multiples ? format::AreWholeMultiples(a, b) : a == b; };
  const int own = field ? field->orientation : 1;
  const bool fits_stored = !field || fit(field->size, image.size);
  const bool fits_upright =
      !field || fit(image::OrientedSize(field->size, own), image::OrientedSize(image.size, image.orientation));
  if (!fits_stored && !fits_upright) {
    throw CorruptDataError(
        fmt::format("it is for a picture of {} x {}, but the image is {} x {}{}", field->size.width, field->size.height,
                    image.size.width, image.size.height,
                    rules.allows_multiples ? ", which is no whole multiple or fraction of that" : ""));
  }
  if (!fits_upright || own == image.orientation || rules.drawn_on == "stored")
    return {rules.exif_rotate ? image.orientation : 1};
  const bool is_assumed = fits_stored && own == 1 && rules.drawn_on.empty();
  if (is_assumed && !rules.exif_rotate) {
    throw CorruptDataError(
        fmt::format("the image has the EXIF orientation {}, and nothing shows whether this was drawn before or after "
                    "turning it. Labelling tools show it upright: if yours did, pack with {}",
                    image.orientation, internal::Setting("exif_rotate", true)));
  }
  return {rules.exif_rotate ? own : OrientationBefore(image.orientation, own), is_assumed};
}

std::optional<Size> TrustedSize(const StoredPicture& image, std::optional<Size> stated,
                                std::span<const LabelledBox> boxes, std::string_view boxes_on) {
  const Size upright = image::OrientedSize(image.size, image.orientation);
  if (!boxes_on.empty() && (!stated || stated == image.size || stated == upright)) {
    return boxes_on == "stored" ? image.size : upright;
  }
  if (stated != image.size || upright == image.size) return stated;
  const auto fit_in = [&](Size size) {
    constexpr double kOverhang = 1.02;  // as rounding and a slip of the hand give
    return std::ranges::all_of(boxes, [&](const LabelledBox& box) {
      return box.right <= size.width * kOverhang && box.bottom <= size.height * kOverhang;
    });
  };
  if (fit_in(upright) && !fit_in(image.size)) return upright;
  throw CorruptDataError(
      fmt::format("the image has the EXIF orientation {0}, and nothing shows whether its boxes were drawn before or "
                  "after turning it. Say which, with {1} stored or {1} upright",
                  image.orientation, internal::Option("boxes_on")));
}

int BothOrientations(int first, int second) {
  int whole = 1;
  while (OrientationBefore(second, whole) != first) ++whole;
  return whole;
}

void MoveBoxes(std::span<LabelledBox> boxes, Size from, int orientation, Size to) {
  const image::Turn turn = image::TurnOf(orientation);
  const Size turned = image::OrientedSize(from, orientation);
  const auto move = [](float& low, float& high, bool mirrors, double old_side, double new_side) {
    const double scale = new_side / old_side;
    const double first = (mirrors ? old_side - high : low) * scale;
    high = static_cast<float>((mirrors ? old_side - low : high) * scale);
    low = static_cast<float>(first);
  };
  for (LabelledBox& box : boxes) {
    if (turn.swaps_axes) {
      std::swap(box.left, box.top);
      std::swap(box.right, box.bottom);
    }
    move(box.left, box.right, turn.mirrors_x, turned.width, to.width);
    move(box.top, box.bottom, turn.mirrors_y, turned.height, to.height);
  }
}

}  // namespace seekless::converter
