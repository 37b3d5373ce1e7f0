// The classes of several sources, or of a source and the pack that it is appended to, as one list.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "converter/notice.h"
#include "converter/source/listing.h"

namespace seekless::converter {

// Some images, whose labels are places in `classes`.
struct LabelledImages {
  std::string name;  // printable
  std::span<ListedImage> images;
  std::vector<std::string> classes;
  bool are_numbers = false;  // the labels stand for themselves, and the names are made up
};

// Changes the labels to places in the result. That is `given`, if there is such a list. Otherwise the first group
// keeps its labels, and each new class gets the next one.
std::vector<std::string> MergeClasses(std::span<const LabelledImages> groups,
                                      const std::optional<std::vector<std::string>>& given,
                                      const std::string& given_name, const Notice& notice);

// Changes the labels to those of a pack with these `classes`, and gives new classes the next ones.
void ExtendClasses(const LabelledImages& group, std::vector<std::string>& classes, const Notice& notice);

}  // namespace seekless::converter
