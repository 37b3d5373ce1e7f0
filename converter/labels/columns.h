// Finds the two columns of a label table that hold the images and their classes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "converter/labels/delimited.h"
#include "converter/labels/label_table.h"

namespace seekless::converter {

inline constexpr size_t kBoxNumbers = 4;

struct Columns {
  size_t image = 0;
  size_t value = 1;
  size_t count = 2;
  size_t first_row = 0;
  const TextRow* header = nullptr;
  ColumnNames names;
};

// Removes the empty columns on the left of `rows`, which are not empty. Throws Error, with the line, where a wanted
// column does not exist or one that is not given is ambiguous.
Columns FindColumns(std::span<TextRow> rows, const ColumnNames& wanted);

struct FieldColumns {
  size_t image = 0;
  std::optional<size_t> label;
  std::vector<size_t> values;
  size_t count = 0;
  size_t first_row = 0;
  ColumnNames names;
};

// As FindColumns, from the first rows of a table with fields. Unless it is named, a column holds classes only if
// `finds_classes`, its heading says so, and no field takes it. `header` is one of the rows, if that is known.
FieldColumns FindFieldColumns(std::span<const TextRow> rows, const ColumnNames& wanted,
                              std::span<const std::string> values, bool finds_classes, const TextRow* header = nullptr);

// Spelled exactly so, or else but for case and the composing of accents. Throws Error if there are two.
std::optional<size_t> ColumnCalled(const TextRow& row, std::string_view name);

}  // namespace seekless::converter
