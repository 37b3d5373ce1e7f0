#pragma once

#include <optional>
#include <vector>

#include "image/pipeline.h"
#include "reader/plan/selection.h"
#include "seekless/reader.h"

namespace seekless::reader {

// What a reader makes of each record.
struct Output {
  // Throws UsageError unless the transform works on every selected image, and gives them all the same shapes.
  Output(const Selection& selection, const ReaderOptions& options, const std::vector<Transform>& transform);

  std::optional<image::Pipeline> pipeline;  // absent without decoding
  std::vector<Shape> shapes;                // of the views
  bool channels_last;
};

}  // namespace seekless::reader
