// Finds the columns of a table that hold the images, their classes and the fields.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "converter/labels/delimited.h"
#include "converter/labels/label_table.h"

namespace seekless::converter {

struct Columns {
  size_t image = 0;
  std::optional<size_t> label;
  std::vector<size_t> values;
  size_t count = 0;
  size_t first_row = 0;
  ColumnNames names;
};

// Whether the user has named this heading, or it is a usual one for images.
bool IsKnownHeading(std::string_view cell, const WantedColumns& wanted);

// Of the rows above the first that names an image file, the one with the most known headings. Null if none has any.
TextRow* FindHeader(std::span<TextRow> top, const WantedColumns& wanted);

// `top` are the table's first rows, of which `header` is one, or null. With `needs_heading`, a column that the user has
// not named holds classes only if its heading says so. Throws Error, with the line, where a wanted column does not
// exist or one that is not given is ambiguous.
Columns FindColumns(std::span<const TextRow> top, const TextRow* header, const WantedColumns& wanted,
                    bool needs_heading);

}  // namespace seekless::converter
