#include "converter/fields/sample_preparer.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "converter/fields/npy.h"
#include "converter/fields/numbers.h"
#include "converter/fields/yolo.h"
#include "converter/json_text.h"
#include "converter/plain_text.h"
#include "converter/source/limits.h"
#include "image/codecs/mask.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiles.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

// Line ends and all else stay as they are.
std::string TextOfFile(format::Bytes file) {
  std::optional<std::string> text = UnicodeAsUtf8(format::AsText(file));
  if (!text || !IsUtf8(*text)) throw CorruptDataError("it is not Unicode text. Save it as UTF-8");
  return std::move(*text);
}

std::vector<uint8_t> EncodePlainFile(const Field& field, format::Bytes file) {
  if (field.kind == FieldKind::kArray) {
    Array array = ParseNpy(file);
    if (array.dtype == field.dtype && array.shape == field.shape) return std::move(array.bytes);
    throw CorruptDataError(fmt::format("it is {} {}, but the pack's arrays are {} {}", array.dtype,
                                       DescribeShape(array.shape), field.dtype, DescribeShape(field.shape)));
  }
  const std::string text = TextOfFile(file);
  if (const std::string fault = field.kind == FieldKind::kJson ? FaultOfJson(text) : ""; !fault.empty()) {
    throw CorruptDataError(fault);
  }
  if (!format::IsColumn(field.kind)) return {text.begin(), text.end()};
  std::vector<uint8_t> number;
  PutNumber(field.kind, text, /*has_decimal_comma=*/false, number);
  return number;
}

// Gives the mask as many planes as the pack's masks have.
image::Planes WithDepth(image::Planes dense, int planes, image::PlaneBuffer& buffer) {
  if (dense.channels > planes &&
      std::any_of(dense.Row(1, 0), dense.Row(2, 0), [](uint8_t high) { return high != 0; })) {
    throw CorruptDataError("it has indices above 255, but the pack's masks have 8 bits, as its first ones do");
  }
  if (dense.channels >= planes) {
    dense.channels = planes;
    return dense;
  }
  const image::Planes wide = buffer.Reset(planes, dense.size());
  std::fill_n(std::copy_n(dense.data, dense.plane_stride, wide.data), wide.plane_stride, 0);
  return wide;
}

int LongSide(Size size) { return std::max(size.width, size.height); }

}  // namespace

SamplePreparer::SamplePreparer(const format::Description& description)
    : description_(description), first_(description.packing), second_(description.packing) {}

bool SamplePreparer::ImagesWaitForValues(const format::Packing& packing, std::span<const Field> fields) {
  return packing.max_short_side > 0 &&
         std::ranges::any_of(fields, [](const Field& field) { return field.kind == FieldKind::kImage; });
}

uint64_t SamplePreparer::Cost(const format::Description& description, std::span<const SourcedValue> values) {
  constexpr uint64_t kCopies = 4;
  constexpr uint64_t kMaskPixelBytes = 2 * kCopies;
  uint64_t bytes = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const FieldKind kind = description.fields[i].kind;
    bytes += kCopies * values[i].bytes.size();
    if (kind == FieldKind::kMask) {
      const std::optional<EarlierFit>& fit = values[i].fit;
      bytes += kMaskPixelBytes * image::PixelsOf(fit ? fit->size : StoredPicture::Of(values[i].bytes).size);
    }
    if (kind == FieldKind::kImage) bytes += Preparer::Cost(description.packing, values[i].bytes);
  }
  return bytes;
}

format::Record SamplePreparer::Prepare(format::Bytes file, std::span<const SourcedValue> values) {
  const StoredPicture picture = StoredPicture::Of(file);
  int divisor = 1;
  for (size_t i = 0; i < values.size(); ++i) {
    if (description_.fields[i].kind != FieldKind::kImage) continue;
    const int side = LongSide(StoredPicture::Of(values[i].bytes).size);
    const int fraction = side > 0 && LongSide(picture.size) % side == 0 ? LongSide(picture.size) / side : 1;
    divisor = std::lcm(divisor, std::max(fraction, 1));
  }
  return Complete(first_.Prepare(file, divisor), picture, values);
}

format::Record SamplePreparer::Complete(format::Record image, const StoredPicture& picture,
                                        std::span<const SourcedValue> values) {
  values_ = {};
  assumed_upright_ = false;
  for (size_t i = 0; i < values.size(); ++i) {
    const Field& field = description_.fields[i];
    try {
      values_.Add(field, Encode(field, values[i], {picture, image.size}));
    } catch (const CorruptDataError& error) {
      FailInField(field, values[i].origin, error.what());
    }
    if (!format::ComesFromFiles(field)) continue;
    const std::optional<EarlierFit>& fit = values[i].fit;
    values_.AddSourceChecksum(fit ? fit->source_checksum : format::Checksum(values[i].bytes));
  }
  values_.AttachTo(image);
  if (format::EncodedBytes(image) + format::kMaxPathBytes > format::kMaxRecordBytes) {
    throw CorruptDataError(kSampleTooLarge);
  }
  return image;
}

std::vector<uint8_t> SamplePreparer::Encode(const Field& field, const SourcedValue& value, const Target& target) {
  if (field.kind == FieldKind::kMask) return EncodeMask(field, value, target);
  if (field.kind == FieldKind::kImage) return EncodeImage(value, target);
  if (field.kind == FieldKind::kBoxes) return EncodeBoxes(value, target);
  return value.is_file ? EncodePlainFile(field, value.bytes) : value.bytes;
}

int SamplePreparer::OrientationFor(const std::optional<StoredPicture>& field, const Target& target,
                                   bool allows_multiples) {
  const Alignment alignment = Align(target.picture, field, {description_.packing.exif_rotate, allows_multiples});
  assumed_upright_ |= alignment.is_assumed;
  return alignment.orientation;
}

int SamplePreparer::OrientationFor(const EarlierFit& fit, const Target& target) const {
  return description_.packing.exif_rotate && fit.image_orientation == 1 ? target.picture.orientation : 1;
}

std::vector<uint8_t> SamplePreparer::EncodeMask(const Field& field, const SourcedValue& value, const Target& target) {
  const std::optional<EarlierFit>& fit = value.fit;
  image::Planes mask = fit ? tiles_.DecodeWhole(value.bytes, fit->size, static_cast<int>(fit->mask_planes), decoded_)
                           : image::DecodeMask(value.bytes, decoded_);
  const int orientation = fit ? OrientationFor(*fit, target) : OrientationFor(StoredPicture::Of(value.bytes), target);
  image::PlaneBuffer widened;
  mask = WithDepth(mask, format::MaskPlanes(field), widened);
  if (orientation != 1) {
    const image::Planes turned = turned_.Reset(mask.channels, image::OrientedSize(mask.size(), orientation));
    image::CopyOriented(std::exchange(mask, turned), orientation, turned);
  }
  if (mask.size() != target.size) {
    const image::Planes resized = resized_.Reset(mask.channels, target.size);
    image::ResizeMask(std::exchange(mask, resized), resized);
  }
  return image::EncodeTiles(mask);
}

std::vector<uint8_t> SamplePreparer::EncodeImage(const SourcedValue& value, const Target& target) {
  const format::Bytes file = value.bytes;
  const StoredPicture own = StoredPicture::Of(file);
  if (own.size == Size()) second_.PrepareAs(file, 1, std::nullopt);  // which throws with the cause
  const int orientation = value.fit ? BothOrientations(value.fit->own_orientation, OrientationFor(*value.fit, target))
                                    : OrientationFor(own, target, /*allows_multiples=*/true);
  const auto scaled = [&](int side) {
    return static_cast<int>(int64_t{side} * LongSide(own.size) / LongSide(target.picture.size));
  };
  const Size size{scaled(target.size.width), scaled(target.size.height)};
  const bool keeps_size = size == image::OrientedSize(own.size, orientation);
  format::Record record = second_.PrepareAs(file, orientation, keeps_size ? std::nullopt : std::optional(size));
  if (value.fit && value.fit->original.bytes > 0) record.original = value.fit->original;
  return format::EncodeSecondImage(record);
}

std::vector<uint8_t> SamplePreparer::EncodeBoxes(const SourcedValue& value, const Target& target) {
  std::vector<LabelledBox> boxes =
      value.is_file ? ParseYolo(format::AsText(value.bytes)) : format::ParseBoxes(value.bytes);
  if (boxes.empty()) return {};
  if (value.fit) {
    MoveBoxes(boxes, value.fit->size, OrientationFor(*value.fit, target), target.size);
  } else {
    const int orientation =
        OrientationFor(value.drawn_on ? std::optional(StoredPicture{*value.drawn_on}) : std::nullopt, target);
    const Size upright = image::OrientedSize(target.picture.size, target.picture.orientation);
    MoveBoxes(boxes, value.is_file ? Size{1, 1} : value.drawn_on.value_or(upright), orientation, target.size);
  }
  return format::EncodeBoxes(boxes);
}

}  // namespace seekless::converter
