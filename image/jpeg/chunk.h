// A chunk is a few MCUs of one row, as the entropy decoder hands them to the inverse DCT.
//
// It holds a band of blocks for each row of blocks of each component. Blocks are stored in pairs, side by side in 256
// bits, and their coefficients in the order in which the inverse DCT multiplies them:
//
//   pair:    4 x (rows 0 and 4, rows 2 and 6, rows 1 and 3, rows 5 and 7) x 2 x (columns 0 4 2 6, columns 1 3 5 7)
//   vector:  the left block's 4 columns x 2 rows, then the right block's
#pragma once

#include <array>
#include <cstdint>

#include "image/jpeg/frame.h"

namespace seekless::image {

// Holds a multiple of four MCUs at every sampling.
inline constexpr int kChunkBlocks = 48;
inline constexpr int kChunkCoefficients = kChunkBlocks * kBlockCoefficients;

inline constexpr int kPairCoefficients = 2 * kBlockCoefficients;
inline constexpr int kPairVectorCoefficients = 2 * kBlockSide;

// Where a block's DC coefficient is, from the start of a band.
constexpr int BlockOffset(int block) { return block / 2 * kPairCoefficients + block % 2 * kBlockSide; }

// Where each coefficient of the zigzag order is, from the block's DC coefficient.
inline constexpr std::array<uint8_t, kBlockCoefficients> kCoefficientOffsets = [] {
  constexpr int kRank[kBlockSide] = {0, 4, 2, 5, 1, 6, 3, 7};  // in the order 0 4 2 6 1 3 5 7
  std::array<uint8_t, kBlockCoefficients> offsets{};
  int k = 0;
  for (int diagonal = 0; diagonal < 2 * kBlockSide - 1; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int y = diagonal % 2 == 1 ? i : diagonal - i;
      const int x = diagonal - y;
      if (x >= kBlockSide || y >= kBlockSide) continue;
      const int vector = kRank[y] / 2 * 2 + kRank[x] / 4;
      offsets[k++] = vector * kPairVectorCoefficients + kRank[x] % 4 * 2 + kRank[y] % 2;
    }
  }
  return offsets;
}();

// The shape of a frame's chunks.
struct ChunkLayout {
  struct Block {
    int component = 0;
    int offset = 0;  // of its DC coefficient

    friend bool operator==(const Block&, const Block&) = default;
  };

  ChunkLayout() = default;
  explicit ChunkLayout(const Frame& frame)
      : luma(frame.subsampling()),
        mcu_blocks(luma.width * luma.height + frame.components - 1),
        mcus(kChunkBlocks / mcu_blocks) {
    Block* block = blocks.data();
    for (int mcu = 0; mcu < mcus; ++mcu) {
      for (int y = 0; y < luma.height; ++y) {
        for (int x = 0; x < luma.width; ++x) *block++ = {0, BandOffset(0, y) + BlockOffset(mcu * luma.width + x)};
      }
      for (int c = 1; c < frame.components; ++c) *block++ = {c, BandOffset(c, 0) + BlockOffset(mcu)};
    }
  }

  // Where the band of a component's `row` of blocks starts.
  int BandOffset(int component, int row) const {
    const int blocks_before = component == 0 ? row * luma.width : luma.width * luma.height + component - 1;
    return blocks_before * mcus * kBlockCoefficients;
  }

  friend bool operator==(const ChunkLayout&, const ChunkLayout&) = default;

  Size luma;  // its blocks in an MCU
  int mcu_blocks = 0;
  int mcus = 0;
  std::array<Block, kChunkBlocks> blocks;  // in the order of the scan
};

}  // namespace seekless::image
