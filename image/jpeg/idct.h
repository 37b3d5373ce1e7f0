// The inverse DCT, with the results of libjpeg's "islow" and of its reduced-size forms.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/jpeg/chunk.h"

namespace seekless::image {

// A quantisation table laid out as a pair of blocks.
struct alignas(32) PairQuantization {
  void Assign(const Component& component) {
    for (int k = 0; k < kBlockCoefficients; ++k) {
      factors[kCoefficientOffsets[k]] = factors[kCoefficientOffsets[k] + BlockOffset(1)] =
          static_cast<int16_t>(component.quantization[k]);
    }
  }

  int16_t factors[kPairCoefficients];
};

// Turns blocks [begin, end) of a chunk's band into squares of samples, whose `side` is 8, 4, 2 or 1, and clears all
// the band's `blocks`. `out` is where block `begin` goes. May write over the place of block `end` too, and
// read a pair beyond the band.
void InverseDct(int16_t* band, int blocks, int begin, int end, const PairQuantization& quantization, int side,
                uint8_t* out, ptrdiff_t stride);

}  // namespace seekless::image
