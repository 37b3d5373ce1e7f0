// Chroma upsampling and conversion to RGB, with the results of libjpeg's "fancy" upsampling.
#pragma once

#include <cstdint>

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// A row of pixels takes three quarters of its chroma from the nearer row of samples and one from the farther.
struct ChromaRows {
  const uint8_t* nearer = nullptr;
  const uint8_t* farther = nullptr;
};

// The samples of one row of pixels, from a pixel that is the first of those under its chroma sample.
struct YccRow {
  const uint8_t* luma = nullptr;
  ChromaRows blue;
  ChromaRows red;
  Size subsampling;
  bool is_lower = false;      // of the two rows that share a row of chroma
  bool blends_across = true;  // if so, the samples on either side of the row are read too
};

// ConvertToRgb works on this many pixels at a time, and reads and writes up to a multiple of it.
inline constexpr int kColorPixels = 64;

// Fills row `y` of `rgb`.
void ConvertToRgb(const YccRow& row, const Planes& rgb, int y);

// Fills row `y` of `rgb`, and no more, from pixels of three bytes.
void DeinterleaveRgb(const uint8_t* pixels, const Planes& rgb, int y);

}  // namespace seekless::image
