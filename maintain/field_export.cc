#include "maintain/field_export.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "converter/fields/npy.h"
#include "converter/fields/yolo.h"
#include "converter/json_text.h"
#include "converter/source/names.h"
#include "format/fields.h"
#include "image/codecs/mask.h"
#include "image/codecs/tiled_bands.h"
#include "image/codecs/tiles.h"
#include "seekless/internal/field_kinds.h"

namespace seekless::maintain {
namespace {

std::string JsonString(std::string_view bytes) {
  return nlohmann::json(bytes).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string JsonList(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) list += (list.empty() ? "" : ", ") + item;
  return "[" + list + "]";
}

// JSON has no word for NaN or infinity, so they are strings, which a table's reader takes for the numbers.
std::vector<std::string> NumbersAsText(const Field& field, format::Bytes value, bool for_json) {
  std::vector<std::string> numbers;
  for (format::ByteReader in(value); !in.empty();) {
    if (field.kind == FieldKind::kInt) {
      numbers.push_back(std::to_string(in.Get<int64_t>()));
      continue;
    }
    const auto number = in.Get<float>();
    numbers.push_back(fmt::format("{0}{1}{0}", for_json && !std::isfinite(number) ? "\"" : "", number));
  }
  return numbers;
}

std::string ValueAsJson(const Field& field, format::Bytes value) {
  std::vector<std::string> items;
  if (field.kind == FieldKind::kInt || field.kind == FieldKind::kFloat) {
    items = NumbersAsText(field, value, /*for_json=*/true);
    if (field.shape.empty()) return items.at(0);
  } else if (field.kind == FieldKind::kTags) {
    for (const uint32_t tag : format::ParseTags(field, value)) items.push_back(JsonString(field.names[tag]));
  } else if (field.kind == FieldKind::kBoxes) {
    for (const LabelledBox& box : format::ParseBoxes(value)) {
      items.push_back(fmt::format(R"({{"box": [{}, {}, {}, {}], "label": {}, "iscrowd": {:d}}})", box.left, box.top,
                                  box.right, box.bottom, box.label, box.is_crowd));
    }
  } else if (field.kind == FieldKind::kText) {
    return JsonString(format::AsText(value));
  } else {
    std::string text(format::AsText(value));
    const std::string fault = converter::FaultOfJson(text);
    if (!fault.empty()) throw CorruptDataError(fmt::format("field {}: {}", field.name, fault));
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
    return text;
  }
  return JsonList(items);
}

bool NeedsFile(const Field& field) {
  return internal::About(field.kind).is_picture() || field.kind == FieldKind::kArray;
}

}  // namespace

format::Bytes FileOfImage(const format::Record& record, std::vector<uint8_t>& scratch) {
  const format::Bytes file = record.File(scratch);
  return IsTiled(record.codec) ? scratch = image::FileOfTiles(file, {}) : file;
}

std::string PathOfValue(const format::Description& description, size_t number, const format::Record& record) {
  const Field& field = description.fields[number];
  if (!NeedsFile(field)) return {};
  std::string extension = field.kind == FieldKind::kMask ? ".png" : ".npy";
  if (field.kind == FieldKind::kImage) {
    extension = converter::ExtensionOf(
        format::ParseSecondImage(format::FindValue(description.fields, number, record), record.size).codec);
  }
  return fmt::format("fields/{}/{}{}", field.name, record.path, extension);
}

std::vector<uint8_t> FileOfValue(const format::Description& description, size_t number, const format::Record& record) {
  const Field& field = description.fields[number];
  const format::Bytes value = format::FindValue(description.fields, number, record);
  if (field.kind == FieldKind::kMask) {
    image::PlaneBuffer buffer;
    return image::EncodeMaskAsPng(
        image::TileDecoder().DecodeWhole(value, record.size, format::MaskPlanes(field), buffer));
  }
  if (field.kind == FieldKind::kImage) {
    std::vector<uint8_t> scratch;
    const format::Bytes file = FileOfImage(format::ParseSecondImage(value, record.size), scratch);
    return {file.begin(), file.end()};
  }
  if (field.kind == FieldKind::kArray) return converter::EncodeNpy(std::get<Array>(format::ParseValue(field, value)));
  if (internal::About(field.kind).is_text()) return {value.begin(), value.end()};
  const std::string text =
      field.kind == FieldKind::kBoxes ? converter::EncodeYolo(format::ParseBoxes(value), record.size)
      : field.kind == FieldKind::kTags || !field.shape.empty() ? ValueAsJson(field, value)
                                                               : NumbersAsText(field, value, /*for_json=*/false).at(0);
  return {text.begin(), text.end()};
}

std::string LineOfValues(const format::Description& description, const format::Record& record) {
  std::string members;
  for (size_t number = 0; number < description.fields.size(); ++number) {
    const Field& field = description.fields[number];
    if (format::ComesFromFiles(field) || NeedsFile(field)) continue;
    members += fmt::format(", {}: {}", JsonString(field.name),
                           ValueAsJson(field, format::FindValue(description.fields, number, record)));
  }
  if (members.empty()) return {};
  const std::string label = record.label < 0 ? "" : ", \"label\": " + JsonString(description.classes[record.label]);
  return fmt::format("{{\"image\": {}{}{}}}\n", JsonString(record.path), label, members);
}

}  // namespace seekless::maintain
