// Names the image in what is thrown about it.
#pragma once

#include <string>
#include <string_view>

#include "image/band_decoder.h"
#include "seekless/error.h"
#include "seekless/types.h"

namespace seekless::reader {

// An image's source path and size, for a message.
std::string DescribeImage(std::string_view path, Size size);

// Puts the image's name before a step's refusal of it, or before a PixelsRefused.
[[noreturn]] void ThrowRefusal(std::string_view path, Size size, const UsageError& cause);

// Runs `work` on the second image in this field, and says so if its pixels are refused.
template <typename Work>
auto InField(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const image::PixelsRefused& error) {
    throw image::PixelsRefused("has a second image in its field " + name + " that " + error.what());
  }
}

}  // namespace seekless::reader
