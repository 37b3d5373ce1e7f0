// Which of a pack's fields a reader delivers, and the room that they take in a batch.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "image/pipeline.h"
#include "reader/plan/selection.h"
#include "seekless/batch.h"

namespace seekless::reader {

// The targets that are no fields of a pack. A field with the same name takes their place.
enum class BuiltIn { kNone, kPath, kOriginalSize, kCropTopLeft };

struct ChosenField {
  Field field;
  std::optional<size_t> number;  // among the pack's fields, unless it is built in
  image::Zoom zoom;              // of a second image, in batches that are stacked
  BuiltIn built_in = BuiltIn::kNone;
  PixelType stored_type;  // of a second image, in stacked batches where pixels are as stored
};

// Throws UsageError for a name that is unknown, or there twice.
std::vector<ChosenField> ChooseFields(const Pack& pack, std::span<const std::string> names);

image::Followers FollowersAmong(std::span<const ChosenField> chosen);

// The index holds neither the types of stored pixels nor the sizes of second images, so these take them from the first
// sound record. They throw UsageError if its pixels cannot be read as stored.
PixelType FindStoredType(const Selection& selection);
void ExamineSecondImages(const Selection& selection, std::optional<PixelMode> pixels, std::span<ChosenField> chosen);

// Without their memory.
Values MasksOf(const Field& field, bool is_int64, size_t count, Size size);
Values NumbersOf(const Field& field, size_t count);

}  // namespace seekless::reader
