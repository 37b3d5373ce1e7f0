#include "converter/fields/sample_preparer.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "converter/encoding.h"
#include "converter/fields/npy.h"
#include "converter/fields/numbers.h"
#include "converter/fields/yolo.h"
#include "converter/json_text.h"
#include "converter/python_json.h"
#include "converter/source/limits.h"
#include "image/codecs/codecs.h"
#include "image/codecs/mask.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiles.h"
#include "seekless/source.h"

namespace seekless::converter {
namespace {

std::vector<uint8_t> EncodePlainFile(const Field& field, format::Bytes file, const std::string& encoding) {
  if (field.kind == FieldKind::kArray) {
    Array array = ParseNpy(file);
    if (format::HoldsArraysLike(field, array.dtype, array.shape) &&
        (array.shape == field.shape || !format::HasOneShape(field))) {
      return format::EncodeArray(field, std::move(array));
    }
    throw CorruptDataError(fmt::format("it is {} {}, but the pack's arrays are {} {}", array.dtype,
                                       DescribeShape(array.shape), field.dtype, DescribeShape(field.shape)));
  }
  std::string text = TextDecoder(encoding).Decode(format::AsText(file));
  if (field.kind == FieldKind::kJson) text = PythonJson().ToStandard(text);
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

// Tools make a small image by dividing the large one's sides and rounding down, so its last few rows and columns have
// no counterpart. Gives the size without them.
Size SizeToKeep(const StoredPicture& image, std::span<const Field> fields, std::span<const SourcedValue> values) {
  for (size_t i = 0; i < values.size() && image.orientation == 1; ++i) {
    const StoredPicture own =
        fields[i].kind == FieldKind::kImage ? StoredPicture::Of(values[i].bytes) : StoredPicture();
    if (image::PixelsOf(own.size) == 0 || own.orientation != 1) continue;
    const int scale = std::min(image.size.width / own.size.width, image.size.height / own.size.height);
    if (scale > 1 && Size{image.size.width / scale, image.size.height / scale} == own.size) {
      return {own.size.width * scale, own.size.height * scale};
    }
  }
  return image.size;
}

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
  const Size kept = SizeToKeep(picture, description_.fields, values);
  int divisor = 1;
  for (size_t i = 0; i < values.size(); ++i) {
    if (description_.fields[i].kind != FieldKind::kImage) continue;
    const int side = LongSide(StoredPicture::Of(values[i].bytes).size);
    const int fraction = side > 0 && LongSide(kept) % side == 0 ? LongSide(kept) / side : 1;
    divisor = std::lcm(divisor, std::max(fraction, 1));
  }
  const format::Record image = kept == picture.size ? first_.Prepare(file, divisor) : PrepareCut(file, kept, divisor);
  return AddValues(image, {picture, kept, image.size}, values);
}

format::Record SamplePreparer::Complete(format::Record image, const StoredPicture& picture,
                                        std::span<const SourcedValue> values) {
  const Size kept = SizeToKeep(picture, description_.fields, values);
  if (kept != picture.size) {
    std::vector<uint8_t> scratch;
    const format::Original original = image.SourceFile(scratch);
    image = PrepareCut(image.File(scratch), kept, 1);
    image.original = original;
  }
  const Target target{picture, kept, image.size};
  return AddValues(std::move(image), target, values);
}

format::Record SamplePreparer::PrepareCut(format::Bytes file, Size kept, int divisor) {
  image::Decoder decoder;
  std::vector<uint8_t> entry_points;
  const image::Planes planes = decoded_.Reset(3, kept);
  const image::EncodedImage whole = decoder.Inspect(file, entry_points);
  decoder.Decode(whole, image::WholeOf(kept), planes);
  const std::string_view beyond = whole.codec == Codec::kJpeg ? "" : image::BeyondPlainPixels(whole.codec, file);
  if (!beyond.empty()) {
    throw CorruptDataError(
        fmt::format("it fits its second image only if it is cut to {} x {}, but it holds {}, which the cut copy would "
                    "lose. Crop the file to that size",
                    kept.width, kept.height, beyond));
  }
  Array pixels{"uint8", {kept.height, kept.width, 3}, std::vector<uint8_t>(3 * planes.plane_stride)};
  for (size_t i = 0; i < pixels.bytes.size(); ++i) pixels.bytes[i] = planes.Row(static_cast<int>(i % 3), 0)[i / 3];
  if (pixels.bytes.size() > format::kMaxFileBytes) throw CorruptDataError(kFileTooLarge);
  cut_file_ = EncodePng(pixels);
  format::Record record = first_.Prepare(cut_file_, divisor);
  record.original = format::Original::Of(file);
  return record;
}

format::Record SamplePreparer::AddValues(format::Record image, const Target& target,
                                         std::span<const SourcedValue> values) {
  values_ = {};
  assumed_upright_ = false;
  for (size_t i = 0; i < values.size(); ++i) {
    const Field& field = description_.fields[i];
    try {
      values_.Add(field, Encode(field, values[i], target));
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
  return value.is_file ? EncodePlainFile(field, value.bytes, value.reading.encoding) : value.bytes;
}

int SamplePreparer::OrientationFor(const std::optional<StoredPicture>& field, const Target& target,
                                   bool allows_multiples, std::string_view drawn_on) {
  const Alignment alignment =
      Align(target.picture, field, {description_.packing.exif_rotate, allows_multiples, drawn_on});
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
  const bool is_cut = target.kept != target.picture.size;
  if (is_cut) mask = mask.Crop(image::WholeOf(target.kept));
  if (is_cut || mask.size() != target.size) {
    const image::Planes resized = resized_.Reset(mask.channels, target.size);
    image::ResizeMask(std::exchange(mask, resized), resized);
  }
  return image::EncodeTiles(mask);
}

std::vector<uint8_t> SamplePreparer::EncodeImage(const SourcedValue& value, const Target& target) {
  const format::Bytes file = value.bytes;
  const StoredPicture own = StoredPicture::Of(file);
  if (own.size == Size()) second_.PrepareAs(file, 1, std::nullopt);  // which throws with the cause
  const int orientation =
      value.fit ? BothOrientations(value.fit->own_orientation, OrientationFor(*value.fit, target))
                : OrientationFor(own, {{target.kept, target.picture.orientation}}, /*allows_multiples=*/true);
  const auto scaled = [&](int side) {
    return static_cast<int>(int64_t{side} * LongSide(own.size) / LongSide(target.kept));
  };
  const Size size{scaled(target.size.width), scaled(target.size.height)};
  const bool keeps_size = size == image::OrientedSize(own.size, orientation);
  format::Record record = second_.PrepareAs(file, orientation, keeps_size ? std::nullopt : std::optional(size));
  if (value.fit && value.fit->original.bytes > 0) record.original = value.fit->original;
  return format::EncodeSecondImage(record);
}

std::vector<uint8_t> SamplePreparer::EncodeBoxes(const SourcedValue& value, const Target& target) {
  std::vector<LabelledBox> boxes = value.is_file ? ParseYolo(format::AsText(value.bytes), value.reading, value.origin)
                                                 : format::ParseBoxes(value.bytes);
  if (boxes.empty()) return {};
  // A box keeps its place where the image is cut, and so may reach outside it.
  const bool is_cut = target.kept != target.picture.size;
  const Size whole = is_cut ? target.picture.size : target.size;
  if (value.fit) {
    MoveBoxes(boxes, value.fit->size, OrientationFor(*value.fit, target), whole);
  } else {
    const std::optional<Size> drawn_on = TrustedSize(target.picture, value.drawn_on, boxes, value.reading.boxes_on);
    const int orientation = OrientationFor(drawn_on ? std::optional(StoredPicture{*drawn_on}) : std::nullopt, target,
                                           /*allows_multiples=*/false, value.reading.boxes_on);
    const Size upright = image::OrientedSize(target.picture.size, target.picture.orientation);
    MoveBoxes(boxes, value.is_file ? Size{1, 1} : drawn_on.value_or(upright), orientation, whole);
  }
  if (is_cut) MoveBoxes(boxes, target.kept, 1, target.size);
  return format::EncodeBoxes(boxes);
}

}  // namespace seekless::converter
