// Gives each image its label.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/labels/inputs.h"
#include "converter/notice.h"
#include "converter/source/listing.h"

namespace seekless::converter {

struct Labelling {
  std::vector<std::string> classes;
  bool labelled = true;
  uint64_t labels_without_image = 0;
  ColumnNames columns;       // of the table, if there is one
  bool are_numbers = false;  // the names of the classes are made up
};

// The labels come from the label file, or else from the samples themselves, .cls files or class folders. A file that
// gets none gets a problem, unless none has one. Throws Error for an unknown class and for whatever is ambiguous.
Labelling AssignLabels(Listing& listing, const LabelInputs& inputs, const Notice& notice);

}  // namespace seekless::converter
