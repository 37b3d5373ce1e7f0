// Reads a table of any form: CSV, TSV, JSON Lines or a list, with classes, fields or both.
#pragma once

#include <string>
#include <vector>

#include "converter/labels/label_table.h"

namespace seekless::converter {

struct WantedColumns {
  ColumnNames names;
  std::vector<std::string> values;  // each a heading, or a number from 1
  bool classes = true;              // whether to look for a column of classes
  bool may_lack_classes = false;
};

// Takes the file's bytes in any usual encoding, and frees them early, since a table may be large. Throws Error with the
// line and the cause, but not the file's name.
LabelTable ParseLabelTable(std::string bytes, const WantedColumns& wanted = {});

}  // namespace seekless::converter
