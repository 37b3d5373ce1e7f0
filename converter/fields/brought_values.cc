#include "converter/fields/brought_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/fields/npy.h"
#include "converter/json_text.h"
#include "converter/source/limits.h"
#include "format/fields.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/source.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

void PutBroughtValue(bool is_file, const std::optional<EarlierFit>& fit, format::Bytes bytes,
                     std::vector<uint8_t>& out) {
  if (out.size() + bytes.size() > format::kMaxRecordBytes) throw CorruptDataError(kSampleTooLarge);
  format::Put<uint8_t>(out, is_file);
  format::Put<uint8_t>(out, fit.has_value());
  if (fit) format::Put<EarlierFit>(out, *fit);
  format::Put<uint32_t>(out, bytes.size());
  format::PutBytes(out, bytes);
}

template <typename Kind>
const Kind& RequireKind(const FieldValue& value) {
  if (!std::holds_alternative<Kind>(value)) throw CorruptDataError("it is a value of another kind");
  return std::get<Kind>(value);
}

// A Pack gives masks of 16 bits as int32, which no file format has.
std::vector<uint8_t> FileOfPixels(const Array& pixels) try {
  if (pixels.dtype != format::kWideMaskType) return EncodePixels(pixels);
  Array narrow{"uint16", pixels.shape};
  for (const int32_t index : pixels.As<int32_t>()) {
    if (index < 0 || index > UINT16_MAX) throw CorruptDataError(fmt::format("the index {} needs over 16 bits", index));
    format::Put<uint16_t>(narrow.bytes, static_cast<uint16_t>(index));
  }
  return EncodePng(narrow);
} catch (const UsageError& error) {
  throw CorruptDataError(error.what());
}

// An array field's shape is not settled until all its values have been seen.
const Array& RequireType(const Field& field, const Array& array) {
  const bool fits = format::HoldsArraysLike(field, array.dtype, array.shape) ||
                    (array.dtype == field.dtype && array.shape == field.shape);
  if (!fits || array.bytes.size() != format::ArrayBytes({.dtype = array.dtype, .shape = array.shape})) {
    throw CorruptDataError(fmt::format("it is {} {}, but the field's values are {} {}", Printable(array.dtype),
                                       DescribeShape(array.shape), field.dtype, DescribeShape(field.shape)));
  }
  return array;
}

std::vector<uint8_t> StoredNumbers(const Field& field, const Array& array) {
  if (field.kind != FieldKind::kTags) return array.bytes;
  std::vector<uint32_t> tags;
  for (uint32_t tag = 0; tag < field.names.size(); ++tag) {
    const float tick = array.As<float>()[tag];
    if (tick != 0 && tick != 1) throw CorruptDataError(fmt::format("{} is neither 0 nor 1", tick));
    if (tick == 1) tags.push_back(tag);
  }
  return format::EncodeTags(std::move(tags));
}

void PutGivenValue(const Field& field, const FieldValue& value, std::vector<uint8_t>& out) {
  const bool is_picture = internal::About(field.kind).is_picture();
  if (is_picture && std::holds_alternative<Array>(value)) {
    PutBroughtValue(true, {}, FileOfPixels(std::get<Array>(value)), out);
  } else if (is_picture) {
    PutBroughtValue(true, {}, format::AsBytes(RequireKind<std::string>(value)), out);
  } else if (field.kind == FieldKind::kBoxes) {
    PutBroughtValue(false, {}, format::EncodeBoxes(RequireKind<std::vector<LabelledBox>>(value)), out);
  } else if (internal::About(field.kind).is_text()) {
    const auto& text = RequireKind<std::string>(value);
    const std::string fault = !IsUtf8(text)                    ? "it is not UTF-8"
                              : field.kind == FieldKind::kJson ? FaultOfJson(text)
                                                               : "";
    if (!fault.empty()) throw CorruptDataError(fault);
    PutBroughtValue(false, {}, format::AsBytes(text), out);
  } else if (field.kind == FieldKind::kArray) {
    PutBroughtValue(true, {}, EncodeNpy(RequireType(field, RequireKind<Array>(value))), out);
  } else {
    PutBroughtValue(false, {}, StoredNumbers(field, RequireType(field, RequireKind<Array>(value))), out);
  }
}

}  // namespace

std::vector<uint8_t> EncodeBroughtValues(std::span<const Field> fields, std::span<const FieldValue> values) {
  std::vector<uint8_t> out;
  for (size_t number = 0; number < fields.size(); ++number) {
    try {
      PutGivenValue(fields[number], values[number], out);
    } catch (const CorruptDataError& error) {
      FailInField(fields[number], "", error.what());
    }
  }
  return out;
}

std::vector<uint8_t> EncodeBroughtValues(std::span<const Field> fields, const format::Record& record) {
  std::vector<uint8_t> out;
  std::vector<uint8_t> scratch;
  format::ByteReader checksums(record.value_sources);
  for (size_t number = 0; number < fields.size(); ++number) {
    const Field& field = fields[number];
    format::Bytes value = format::FindValue(fields, number, record);
    EarlierFit fit{record.size, record.orientation, 1, format::MaskPlanes(field)};
    fit.source_checksum = format::ComesFromFiles(field) ? checksums.Get<uint64_t>() : format::Checksum(value);
    if (field.kind == FieldKind::kTags) format::ParseTags(field, value);  // which checks their range
    if (field.kind == FieldKind::kImage) {
      const format::Record second = format::ParseSecondImage(value, record.size);
      fit.own_orientation = second.orientation;
      fit.original = second.original.value_or(format::Original());
      value = second.File(scratch);
    } else if (field.kind == FieldKind::kArray) {
      // The new pack may store shapes where this one does not, so an array travels as a file that has its own.
      value = scratch = EncodeNpy(std::get<Array>(format::ParseValue(field, value)));
    }
    PutBroughtValue(field.kind == FieldKind::kImage || field.kind == FieldKind::kArray, fit, value, out);
  }
  return out;
}

void TakeBroughtValues(format::Bytes encoded, std::span<SourcedValue> values) {
  size_t number = 0;
  for (format::ByteReader in(encoded); !in.empty(); ++number) {
    const bool is_file = in.Get<uint8_t>() != 0;
    const std::optional<EarlierFit> fit = in.Get<uint8_t>() != 0 ? std::optional(in.Get<EarlierFit>()) : std::nullopt;
    const format::Bytes bytes = in.Take(in.Get<uint32_t>());
    for (SourcedValue& value : values) {
      if (value.brought == nullptr || value.brought->number != number) continue;
      value.is_file = is_file;
      value.fit = fit;
      value.bytes.assign(bytes.begin(), bytes.end());
      MoveTags(value.brought->tag_places, value.bytes);
    }
  }
}

void MoveTags(std::span<const uint32_t> places, std::vector<uint8_t>& value) {
  if (places.empty()) return;
  std::vector<uint32_t> tags;
  for (format::ByteReader in(value); !in.empty();) tags.push_back(places[in.Get<uint32_t>()]);
  value = format::EncodeTags(std::move(tags));
}

}  // namespace seekless::converter
