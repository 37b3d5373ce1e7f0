#pragma once

#include <cstdint>
#include <vector>

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// `pixels` are dense rows of 1 to 4 interleaved channels: grey or RGB, with or without alpha. With `is_wide` there is
// one channel, of aligned 16-bit numbers. Throws CorruptDataError with the cause alone.
std::vector<uint8_t> WritePng(const void* pixels, Size size, int channels, bool is_wide);

// The same from one or three dense planes.
std::vector<uint8_t> WritePng(const Planes& dense, bool compress);

}  // namespace seekless::image
