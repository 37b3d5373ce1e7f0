// Finds the image that each row of a label file means.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "converter/labels/label_table.h"
#include "converter/notice.h"
#include "converter/source/listing.h"

namespace seekless::converter {

struct RowMatches {
  std::vector<const LabelRow*> by_image;                             // null for an image without a row
  std::vector<const LabelRow*> without_image;                        // by line
  std::vector<std::pair<const LabelRow*, const LabelRow*>> repeats;  // two rows of one image, the earlier first
  const LabelRow* of_other_split = nullptr;  // one of those without an image, which would fit but for its split
};

// A row may leave out an image's folders or extension, and may have more folders in front. The closest match counts.
// Throws Error, with the line, where a row fits several images or two rows disagree.
RowMatches MatchRows(const LabelTable& table, std::span<const ListedImage> images);

// Throws Error, with a line, if no row names any of the images, of which there is at least one.
void RequireAnyMatch(const LabelTable& table, const RowMatches& matches, std::span<const ListedImage> images);

// Notes the first few rows that name no image. `file` is printable.
void ReportRowsWithoutImage(const RowMatches& matches, const std::string& file, const Notice& notice);

}  // namespace seekless::converter
