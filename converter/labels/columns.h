// Finds the two columns of a label table that hold the images and their classes.
#pragma once

#include <span>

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

}  // namespace seekless::converter
