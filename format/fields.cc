#include "format/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "format/limits.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/text.h"

namespace seekless {

static_assert(std::ranges::all_of(internal::kKindsOfFields,
                                  [](const internal::KindOfField& row) { return &internal::About(row.kind) == &row; }));

const char* FieldKindName(FieldKind kind) { return internal::About(kind).name; }

std::optional<FieldKind> FieldKindNamed(std::string_view name) {
  for (const internal::KindOfField& row : internal::kKindsOfFields) {
    if (name == row.name) return row.kind;
  }
  return {};
}

std::string internal::ListKindsOfFields() {
  std::string list;
  for (const KindOfField& row : kKindsOfFields) {
    list += fmt::format("{}{}", list.empty() ? "" : &row == &kKindsOfFields.back() ? " or " : ", ", row.name);
  }
  return list;
}

namespace format {
namespace {

constexpr size_t kStoredBoxBytes = 4 * sizeof(float) + sizeof(int64_t) + 1;

// A name ends up in commands, file names and keyword arguments.
bool IsFieldName(std::string_view name) {
  const auto is_allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
           (c & 0x80) != 0;
  };
  return !name.empty() && name.size() <= kMaxFieldNameBytes && Printable(name) == name &&
         std::all_of(name.begin(), name.end(), is_allowed);
}

bool HasOwnTypeAndShape(const Field& field) {
  if (field.kind == FieldKind::kArray) {
    const bool has_shape = HasOneShape(field) ? ArrayBytes(field) != UINT64_MAX
                                              : std::ranges::count(field.shape, kAnyLength) == std::ssize(field.shape);
    return DtypeBytes(field.dtype) > 0 && field.shape.size() <= kMaxArrayAxes && has_shape;
  }
  const Field plain = MakeField("", field.kind, field.names);
  const bool is_wide_mask = field.kind == FieldKind::kMask && field.dtype == kWideMaskType;
  return (field.dtype == plain.dtype || is_wide_mask) && field.shape == plain.shape;
}

Array ParseArrayOfAnyShape(const Field& field, Bytes value) {
  ByteReader in(value);
  Array array{field.dtype, field.shape};
  for (int64_t& length : array.shape) length = in.Get<uint32_t>();
  const Bytes elements = value.subspan(array.shape.size() * sizeof(uint32_t));
  if (elements.size() != ArrayBytes({.dtype = array.dtype, .shape = array.shape})) {
    throw CorruptDataError(fmt::format("the value of its field {} has a wrong length", field.name));
  }
  array.bytes.assign(elements.begin(), elements.end());
  return array;
}

}  // namespace

Field MakeField(std::string name, FieldKind kind, std::vector<std::string> names) {
  Field field{std::move(name), kind, std::move(names), internal::About(kind).dtype};
  if (kind == FieldKind::kTags || (IsColumn(kind) && !field.names.empty())) field.shape = {std::ssize(field.names)};
  return field;
}

size_t DtypeBytes(std::string_view dtype) {
  constexpr std::pair<std::string_view, size_t> kTypes[] = {
      {"bool", 1},  {"int8", 1},   {"uint8", 1},   {"int16", 2}, {"uint16", 2}, {"float16", 2},
      {"int32", 4}, {"uint32", 4}, {"float32", 4}, {"int64", 8}, {"uint64", 8}, {"float64", 8}};
  for (const auto& [name, bytes] : kTypes) {
    if (name == dtype) return bytes;
  }
  return 0;
}

uint64_t ArrayBytes(const Field& field) {
  uint64_t bytes = DtypeBytes(field.dtype);
  bool is_empty = false;
  for (const int64_t length : field.shape) {
    is_empty |= length == 0;
    if (length < 0 || length > kMaxFileBytes || (bytes *= std::max<int64_t>(length, 1)) > kMaxFileBytes)
      return UINT64_MAX;
  }
  return is_empty ? 0 : bytes;
}

std::string FaultOfFields(std::span<const Field> fields) {
  if (fields.size() > kMaxFields) return fmt::format("a pack can have {} fields, not {}", kMaxFields, fields.size());
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    const auto fault = [&](std::string_view cause) {
      return fmt::format("the field \"{}\" {}", Printable(field.name.substr(0, 2 * kMaxFieldNameBytes)), cause);
    };
    if (!IsFieldName(field.name))
      return fault(fmt::format("needs a name of 1 to {} letters, digits, _ and -", kMaxFieldNameBytes));
    if (field.name == "image" || field.name == "label" || field.name == "id" || field.name == "path")
      return fault("needs another name: every sample has an image, a label, an id and a path already");
    if (!names.insert(field.name).second) return fault("is there twice");
    if (field.names.size() > kMaxFieldNames) return fault(fmt::format("has over {} names", kMaxFieldNames));
    if (!HasOwnTypeAndShape(field)) return fault("has an impossible type or shape");
  }
  return {};
}

std::optional<size_t> FindField(std::span<const Field> fields, std::string_view name) {
  const auto found = std::find_if(fields.begin(), fields.end(), [&](const Field& field) { return field.name == name; });
  return found == fields.end() ? std::nullopt : std::optional<size_t>(found - fields.begin());
}

void ValueWriter::Add(const Field& field, Bytes value) {
  std::vector<uint8_t>& out = IsColumn(field.kind) ? columns_ : others_;
  Put<uint32_t>(out, value.size());
  PutBytes(out, value);
}

void ValueWriter::AttachTo(Record& record) const {
  record.column_values = columns_;
  record.other_values = others_;
  record.value_sources = sources_;
}

Bytes FindValue(std::span<const Field> fields, size_t number, const Record& record) {
  const Field& field = fields[number];
  ByteReader in(IsColumn(field.kind) ? record.column_values : record.other_values);
  Bytes value;
  for (const Field& earlier : fields.first(number + 1)) {
    if (IsColumn(earlier.kind) != IsColumn(field.kind)) continue;
    if (in.empty()) throw CorruptDataError("it has no value for the field " + earlier.name);
    value = in.Take(in.Get<uint32_t>());
  }
  const bool has_fixed_length = internal::About(field.kind).form == internal::ValueForm::kNumbers &&
                                field.kind != FieldKind::kTags && HasOneShape(field);
  if (has_fixed_length && value.size() != ArrayBytes(field)) {
    throw CorruptDataError(fmt::format("the value of its field {} has a wrong length", field.name));
  }
  return value;
}

Bytes FindColumnValue(std::span<const Field> fields, size_t number, Bytes column_values) {
  return FindValue(fields, number, {.column_values = column_values});
}

void ExpandColumnValue(const Field& field, Bytes value, uint8_t* out) {
  if (field.kind != FieldKind::kTags) {
    std::copy(value.begin(), value.end(), out);
    return;
  }
  constexpr float kSet = 1;
  std::fill_n(out, field.names.size() * sizeof kSet, 0);
  for (const uint32_t tag : ParseTags(field, value)) std::memcpy(out + tag * sizeof kSet, &kSet, sizeof kSet);
}

std::vector<uint8_t> EncodeTags(std::vector<uint32_t> tags) {
  std::sort(tags.begin(), tags.end());
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
  std::vector<uint8_t> value;
  for (const uint32_t tag : tags) Put<uint32_t>(value, tag);
  return value;
}

std::vector<uint32_t> ParseTags(const Field& field, Bytes value) {
  std::vector<uint32_t> tags;
  for (ByteReader in(value); !in.empty();) {
    const auto tag = in.Get<uint32_t>();
    if (tag >= field.names.size() || (!tags.empty() && tag <= tags.back())) {
      throw CorruptDataError(fmt::format("its field {} has a tag that is out of range or of order", field.name));
    }
    tags.push_back(tag);
  }
  return tags;
}

std::vector<uint8_t> EncodeArray(const Field& field, Array array) {
  if (HasOneShape(field)) return std::move(array.bytes);
  std::vector<uint8_t> value;
  for (const int64_t length : array.shape) Put<uint32_t>(value, length);
  PutBytes(value, array.bytes);
  return value;
}

std::vector<uint8_t> EncodeBoxes(std::span<const LabelledBox> boxes) {
  std::vector<uint8_t> value;
  value.reserve(boxes.size() * kStoredBoxBytes);
  for (const LabelledBox& box : boxes) {
    for (const float edge : {box.left, box.top, box.right, box.bottom}) Put<float>(value, edge);
    Put<int64_t>(value, box.label);
    Put<uint8_t>(value, box.is_crowd);
  }
  return value;
}

std::vector<LabelledBox> ParseBoxes(Bytes value) {
  std::vector<LabelledBox> boxes;
  boxes.reserve(value.size() / kStoredBoxBytes);
  for (ByteReader in(value); !in.empty();) {
    const LabelledBox box{in.Get<float>(), in.Get<float>(),   in.Get<float>(),
                          in.Get<float>(), in.Get<int64_t>(), (in.Get<uint8_t>() & 1) != 0};
    for (const float edge : {box.left, box.top, box.right, box.bottom}) {
      if (!std::isfinite(edge)) throw CorruptDataError("one of its boxes has an edge that is no number");
    }
    boxes.push_back(box);
  }
  return boxes;
}

std::vector<uint8_t> EncodeSecondImage(const Record& image) {
  std::vector<uint8_t> value;
  EncodeRecord(image, Digest(), value);
  return value;
}

Record ParseSecondImage(Bytes value, Size first) {
  Record image = ParseRecord(value, Digest());
  if (!AreWholeMultiples(image.size, first))
    throw CorruptDataError("its second image is no whole multiple or fraction of its first");
  return image;
}

bool AreWholeMultiples(Size a, Size b) {
  if (a.width < b.width) std::swap(a, b);
  return b.width > 0 && a.width % b.width == 0 && int64_t{a.width / b.width} * b.height == a.height;
}

FieldValue ParseValue(const Field& field, Bytes value) {
  if (field.kind == FieldKind::kBoxes) return ParseBoxes(value);
  if (internal::About(field.kind).is_text()) {
    if (!IsUtf8(AsText(value))) throw CorruptDataError(fmt::format("its field {} is not UTF-8", field.name));
    return std::string(AsText(value));
  }
  if (!HasOneShape(field)) return ParseArrayOfAnyShape(field, value);
  if (field.kind != FieldKind::kTags) return Array{field.dtype, field.shape, {value.begin(), value.end()}};
  Array tags{field.dtype, field.shape, std::vector<uint8_t>(ArrayBytes(field))};
  ExpandColumnValue(field, value, tags.bytes.data());
  return tags;
}

}  // namespace format
}  // namespace seekless
