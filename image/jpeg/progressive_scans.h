// The entropy decoding of a progressive JPEG's scans, as far down as a box reaches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "image/jpeg/chunk.h"
#include "image/jpeg/frame.h"

namespace seekless::image {

// What the scans so far have said about one component.
struct ComponentCoefficients {
  // Where a kept block's DC coefficient is. Each row of kept blocks is a band, laid out as chunk.h describes.
  int16_t* Block(int column, int row) const {
    return bands + (row - kept.top) * band_coefficients + BlockOffset(column - kept.left);
  }

  Box kept;  // the blocks whose coefficients are wanted
  int16_t* bands = nullptr;
  ptrdiff_t band_coefficients = 0;
  // The blocks that have to be read to reach the kept ones: whole rows, from the top.
  Size read;
  // For each of those, bit k says whether coefficient k of the zigzag order is other than zero. That is all that later
  // scans need to know in order to find their way through a block.
  std::vector<uint64_t> nonzero;
};

using FrameCoefficients = std::array<ComponentCoefficients, kMaxComponents>;

// Adds a scan to coefficients that began as zeros. `unstuffed` is scratch memory. Returns false if the scan is damaged,
// or holds what no encoder of 8-bit pixels writes.
bool DecodeScan(const Frame& frame, const Scan& scan, FrameCoefficients& coefficients, std::vector<uint8_t>& unstuffed);

// Whether no block of a band, multiplied by `factors`, which are laid out as a pair, is above kMaxBlockEnergy.
bool HasOrdinaryEnergy(const int16_t* band, int blocks, const int16_t* factors);

}  // namespace seekless::image
