// What a sample holds beside its image and its label. docs/fields.md describes the kinds.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace seekless {

enum class FieldKind { kInt, kFloat, kTags, kText, kJson, kArray, kMask, kImage, kBoxes };

// "int", "float", "tags", "text", "json", "array", "mask", "image" or "boxes".
const char* FieldKindName(FieldKind kind);
std::optional<FieldKind> FieldKindNamed(std::string_view name);

// In a Field's shape, the length of an axis that differs from sample to sample.
inline constexpr int64_t kAnyLength = -1;

// One field of a pack. Every sample has a value for it.
struct Field {
  std::string name;
  FieldKind kind = FieldKind::kInt;
  // Of the tags; of the columns, where a number has several; or of the boxes' labels, by label, where they are known.
  std::vector<std::string> names;
  std::string dtype;           // of the value as an Array; empty for text, json and boxes
  std::vector<int64_t> shape;  // likewise, and empty too for one number, a mask and an image
  std::string from;            // the pattern or the columns that it was packed from; empty for COCO's

  friend bool operator==(const Field&, const Field&) = default;
};

// Numbers in C order.
struct Array {
  std::string dtype;  // NumPy's name, such as "float32"
  std::vector<int64_t> shape;
  std::vector<uint8_t> bytes;

  // T is the type that `dtype` names.
  template <typename T>
  std::span<const T> As() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  friend bool operator==(const Array&, const Array&) = default;
};

// In pixels of the decoded image. As in the source, it may be empty or reach outside.
struct LabelledBox {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  int64_t label = 0;
  bool is_crowd = false;

  friend bool operator==(const LabelledBox&, const LabelledBox&) = default;
};

// Text and JSON are UTF-8 strings. Tags are 0 or 1 for each name, a mask is H x W, and an image is H x W x 3.
using FieldValue = std::variant<Array, std::string, std::vector<LabelledBox>>;

}  // namespace seekless
