// A pack's fields, and the bytes of their values. Parsers throw CorruptDataError with the cause alone.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/bytes.h"
#include "format/record.h"
#include "seekless/fields.h"
#include "seekless/internal/field_kinds.h"

namespace seekless::format {

// Whether the index holds the values too.
constexpr bool IsColumn(FieldKind kind) { return internal::About(kind).is_column; }

inline bool ComesFromFiles(const Field& field) { return field.from.find('*') != std::string::npos; }

// A field with the `dtype` and the `shape` that its kind and its names imply. An array's are the caller's to set, and a
// mask of 16 bits has the dtype kWideMaskType.
Field MakeField(std::string name, FieldKind kind, std::vector<std::string> names = {});
inline constexpr std::string_view kWideMaskType = "int32";

// The planes of a mask's tiles: the low bytes, and then any high bytes.
inline int MaskPlanes(const Field& field) { return field.dtype == kWideMaskType ? 2 : 1; }

// Of one number. 0 for a dtype that a pack cannot hold.
size_t DtypeBytes(std::string_view dtype);
// Of an array with the field's dtype and shape, or UINT64_MAX if that is over the limit.
uint64_t ArrayBytes(const Field& field);

// An array field's shape is that of every value, or else is kAnyLength on each axis.
inline bool HasOneShape(const Field& field) { return field.shape.empty() || field.shape[0] != kAnyLength; }
// Whether the field holds arrays of this type and number of axes.
inline bool HoldsArraysLike(const Field& field, std::string_view dtype, std::span<const int64_t> shape) {
  return field.kind == FieldKind::kArray && field.dtype == dtype && field.shape.size() == shape.size();
}
inline void AllowAnyShape(Field& field) { field.shape.assign(field.shape.size(), kAnyLength); }

// Why a pack cannot have these fields. Empty if it can.
std::string FaultOfFields(std::span<const Field> fields);

std::optional<size_t> FindField(std::span<const Field> fields, std::string_view name);

// Collects one sample's values, in the order of the pack's fields.
class ValueWriter {
 public:
  void Add(const Field& field, Bytes value);
  // For each field that ComesFromFiles.
  void AddSourceFile(Bytes file) { AddSourceChecksum(Checksum(file)); }
  void AddSourceChecksum(uint64_t checksum) { Put<uint64_t>(sources_, checksum); }
  // The record then refers to this object.
  void AttachTo(Record& record) const;

 private:
  std::vector<uint8_t> columns_;
  std::vector<uint8_t> others_;
  std::vector<uint8_t> sources_;
};

// The stored bytes of field `number`. Those of numbers, and of arrays with one shape, are the elements, unaligned, and
// their length has been checked. Those of a mask are tiles, which image/codecs/tiles.h decodes.
Bytes FindValue(std::span<const Field> fields, size_t number, const Record& record);
// The same for a column, from a record's or the index's `column_values`.
Bytes FindColumnValue(std::span<const Field> fields, size_t number, Bytes column_values);

// Writes a column's value as the ArrayBytes(field) bytes of its dtype and shape, which spreads tags out.
void ExpandColumnValue(const Field& field, Bytes value, uint8_t* out);

// `tags` are places among the field's names, in any order.
std::vector<uint8_t> EncodeTags(std::vector<uint32_t> tags);
std::vector<uint32_t> ParseTags(const Field& field, Bytes value);

// The array is sound, and one that the field can hold.
std::vector<uint8_t> EncodeArray(const Field& field, Array array);

std::vector<uint8_t> EncodeBoxes(std::span<const LabelledBox> boxes);
std::vector<LabelledBox> ParseBoxes(Bytes value);

// A second image is a record of its own, without an id, a label or a path. `first` is the size of the sample's image.
std::vector<uint8_t> EncodeSecondImage(const Record& image);
Record ParseSecondImage(Bytes value, Size first);
// Whether one size is the other, times the same whole number on both axes.
bool AreWholeMultiples(Size a, Size b);

// For all kinds but masks and images, which need a decoder.
FieldValue ParseValue(const Field& field, Bytes value);

}  // namespace seekless::format
