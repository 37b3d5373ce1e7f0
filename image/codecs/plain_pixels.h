// Tells whether a file holds more than the 8-bit grey or RGB pixels that decoding it gives.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "seekless/internal/codec.h"

namespace seekless::image {

// What else the file holds, such as "transparency", or nothing. Metadata does not count. The file must be one that
// DecodeWhole accepts.
std::string_view BeyondPlainPixels(Codec codec, std::span<const uint8_t> file);

}  // namespace seekless::image
