#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/pipeline.h"
#include "reader/decode/refusal.h"
#include "reader/decode/targets.h"
#include "reader/plan/selection.h"
#include "seekless/reader.h"

namespace seekless::reader {

// What a reader makes of each record.
struct Output {
  // Throws UsageError unless the transform works on every selected image and, where images share an array, gives them
  // all the same shapes.
  Output(const Selection& selection, const ReaderOptions& options, const std::vector<Transform>& transform);
  // For samples that come one at a time, in any size. Without a transform, there is no decoding of the image.
  Output(Pack of, std::span<const std::string> targets, const std::optional<std::vector<Transform>>& transform,
         bool is_channels_last, std::optional<PixelMode> pixel_mode);

  // Whether a batch has arrays whose shapes are known only once they are decoded.
  bool shapes_vary() const { return shapes.empty() && (pipeline || followers.masks || followers.second_images); }
  size_t view_count() const { return pipeline ? pipeline->view_count() : 1; }
  DataType dtype() const { return pipeline ? pipeline->dtype() : DataType::kUint8; }
  bool has_int64_masks(size_t view) const { return pipeline && pipeline->has_int64_masks(view); }
  const std::vector<Shape>& ShapesIn(size_t bucket) const {
    return shapes.empty() || bucket == 0 ? shapes : bucket_shapes[bucket];
  }
  // How many of a batch's arrays have shapes that are known beforehand.
  size_t FixedArrayCount() const;

  Pack pack;
  std::vector<ChosenField> fields;
  image::Followers followers;
  std::optional<image::Pipeline> pipeline;        // absent without decoding
  std::vector<Shape> shapes;                      // of the views, unless they vary. With buckets, in the first.
  std::vector<std::vector<Shape>> bucket_shapes;  // likewise, in each bucket
  bool channels_last;
  std::optional<PixelMode> pixels;
  // Leaves second images as they are, where there is no other pipeline.
  image::Pipeline without_steps{{}, {.allows_random_sizes = true, .pixels = pixels}};
};

}  // namespace seekless::reader
