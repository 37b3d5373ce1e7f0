#include "reader/decode/refusal.h"

#include <fmt/core.h>

#include "seekless/text.h"

namespace seekless::reader {

std::string DescribeImage(std::string_view path, Size size) {
  return fmt::format("{} ({} x {})", Printable(path), size.width, size.height);
}

void ThrowRefusal(std::string_view path, Size size, const UsageError& cause) {
  if (dynamic_cast<const image::PixelsRefused*>(&cause) != nullptr) {
    throw UsageError(fmt::format("{} {}", DescribeImage(path, size), cause.what()));
  }
  throw UsageError(fmt::format("the transform cannot work on {}: {}", DescribeImage(path, size), cause.what()));
}

}  // namespace seekless::reader
