// The inverse DCT, with the results of libjpeg's "islow" and of its reduced-size forms.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/jpeg/chunk.h"

namespace seekless::image {

// The inverse DCT's 16-bit sums are at most 16 times the root of a block's energy, the sum of its squared coefficients.
// Real pixels have an energy of at most 1024 squared before they are quantised.
inline constexpr uint64_t kMaxBlockEnergy = 2000 * 2000;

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
