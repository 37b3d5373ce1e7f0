// Finds the image that each row of a label file means.
#pragma once

#include <span>
#include <vector>

#include "converter/labels/label_table.h"
#include "converter/source/listing.h"

namespace seekless::converter {

struct RowMatches {
  std::vector<const LabelRow*> by_image;       // null for an image without a row
  std::vector<const LabelRow*> without_image;  // by line
};

// A row may leave out an image's folders or extension, and may have more folders in front. The closest match counts.
// Throws Error, with the line, where a row fits several images or two rows disagree.
RowMatches MatchRows(const LabelTable& table, std::span<const ListedImage> images);

}  // namespace seekless::converter
