// The one table of the kinds of fields. Code that treats several kinds alike asks it, in C++ and in Python.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "seekless/fields.h"

namespace seekless::internal {

// What a value is to those who give it or get it.
enum class ValueForm { kNumbers, kText, kPicture, kBoxes };

struct KindOfField {
  FieldKind kind;
  const char* name;
  ValueForm form;
  const char* dtype;  // of its values as arrays, unless the field has its own
  bool is_column;     // the index holds the values too

  constexpr bool is_text() const { return form == ValueForm::kText; }
  constexpr bool is_picture() const { return form == ValueForm::kPicture; }
  // Whether a transform moves the values with the image.
  constexpr bool follows_geometry() const { return is_picture() || form == ValueForm::kBoxes; }
  // Whether a cell of a table, or a line of JSON, can hold a value.
  constexpr bool fits_a_cell() const { return is_column || is_text(); }
};

// In the order of FieldKind.
inline constexpr std::array kKindsOfFields = {
    KindOfField{FieldKind::kInt, "int", ValueForm::kNumbers, "int64", true},
    KindOfField{FieldKind::kFloat, "float", ValueForm::kNumbers, "float32", true},
    KindOfField{FieldKind::kTags, "tags", ValueForm::kNumbers, "float32", true},
    KindOfField{FieldKind::kText, "text", ValueForm::kText, "", false},
    KindOfField{FieldKind::kJson, "json", ValueForm::kText, "", false},
    KindOfField{FieldKind::kArray, "array", ValueForm::kNumbers, "", false},
    KindOfField{FieldKind::kMask, "mask", ValueForm::kPicture, "uint8", false},
    KindOfField{FieldKind::kImage, "image", ValueForm::kPicture, "uint8", false},
    KindOfField{FieldKind::kBoxes, "boxes", ValueForm::kBoxes, "", false},
};

constexpr const KindOfField& About(FieldKind kind) { return kKindsOfFields.at(static_cast<size_t>(kind)); }

// "int, float, ... or boxes", for a message.
std::string ListKindsOfFields();

}  // namespace seekless::internal
