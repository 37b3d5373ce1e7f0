#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/pipeline.h"
#include "reader/plan/selection.h"
#include "seekless/reader.h"

namespace seekless::reader {

// What a reader makes of each record.
struct Output {
  // Throws UsageError unless the transform works on every selected image and, unless each batch holds one, gives them
  // all the same shapes.
  Output(const Selection& selection, const ReaderOptions& options, const std::vector<Transform>& transform);

  bool shapes_vary() const { return pipeline && shapes.empty(); }

  std::optional<image::Pipeline> pipeline;  // absent without decoding
  std::vector<Shape> shapes;                // of the views, unless they vary
  bool channels_last;
};

// An image's source path and size, for a message.
std::string DescribeImage(std::string_view path, Size size);

// Puts the image's name before a step's refusal of it.
[[noreturn]] void ThrowRefusal(std::string_view path, Size size, const UsageError& cause);

}  // namespace seekless::reader
