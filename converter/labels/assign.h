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
  ColumnNames columns;  // of the table, if there is one
};

// The labels come from the label file, or else from .cls files, or else from class folders. An image that gets none
// gets a problem, unless no image has one. Throws Error for an unknown class and for whatever is ambiguous.
Labelling AssignLabels(Listing& listing, const LabelInputs& inputs, const Notice& notice);

}  // namespace seekless::converter
