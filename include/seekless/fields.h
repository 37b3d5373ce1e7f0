// Fields are what a sample holds beside its image and its label. docs/reference/fields.md describes the kinds.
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

// The kinds are named "int", "float", "tags", "text", "json", "array", "mask", "image" and "boxes".
const char* FieldKindName(FieldKind kind);
std::optional<FieldKind> FieldKindNamed(std::string_view name);

// In a Field's shape, this stands for an axis whose length differs from sample to sample.
inline constexpr int64_t kAnyLength = -1;

// One field of a pack. Every sample has a value for it.
struct Field {
  std::string name;
  FieldKind kind = FieldKind::kInt;
  // A tags field names its tags here, and a number with several columns names those. A boxes field names its labels, if
  // the names are known.
  std::vector<std::string> names;
  // A value comes as an Array of this type. It is empty for text, json and boxes.
  std::string dtype;
  // The Array has this shape. It is empty also for a single number, a mask and an image.
  std::vector<int64_t> shape;
  // The field was packed from this pattern or these columns. It is empty if the field came from a COCO file.
  std::string from;

  friend bool operator==(const Field&, const Field&) = default;
};

// An array of numbers, in C order.
struct Array {
  std::string dtype;  // The type has NumPy's name, such as "float32".
  std::vector<int64_t> shape;
  std::vector<uint8_t> bytes;

  // T must be the type that `dtype` names.
  template <typename T>
  std::span<const T> As() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  friend bool operator==(const Array&, const Array&) = default;
};

// A box in pixels of the decoded image. It is kept as the source gave it, so it may be empty or reach outside.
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
