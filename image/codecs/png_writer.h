#pragma once

#include <cstdint>
#include <vector>

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

struct PngStyle {
  bool is_compressed = true;
  bool states_colour_space = false;  // sRGB for 8 bits, and linear for 16
};

// `pixels` are dense rows of 1 to 4 interleaved channels: grey or RGB, with or without alpha. With `is_wide`, each
// number has 16 bits, with its low byte first.
std::vector<uint8_t> WritePng(const uint8_t* pixels, Size size, int channels, bool is_wide, PngStyle style);

// The same from one plane of grey, from the low and the high bytes of 16-bit grey, or from red, green and blue.
std::vector<uint8_t> WritePng(const Planes& planes, PngStyle style);

}  // namespace seekless::image
