// The inner loop of Huffman decoding. Each look-up depends on the one before, so a single stream leaves the core mostly
// idle. Entry points make the rows of a JPEG independent streams, and the loop takes a step in several at once.
#pragma once

#include <array>
#include <cstdint>

#include "image/jpeg/chunk.h"
#include "image/jpeg/step_tables.h"

namespace seekless::image {

inline constexpr int kLanes = 4;

// The places of a chunk's coefficients are followed by places that stop the lane. A damaged run may overshoot into
// them.
inline constexpr int kChunkEndPlace = kChunkCoefficients;
// A lane without work steps on the spot here.
inline constexpr int kIdlePlace = kChunkEndPlace + kBlockCoefficients;
static_assert(kIdlePlace + 1 < kLongCodePlaces && kLongCodePlaces % kBlockCoefficients == 0);

// Takes the writes of steps that yield no coefficient.
inline constexpr int kSpareCoefficient = kChunkCoefficients;

inline constexpr StepTable kStopTable = StepTable::After(0, 1);
inline constexpr StepTable kIdleTable = StepTable::After(kStopTable.end(), 1);
inline constexpr BlockTables kLumaTables(kIdleTable.end());
inline constexpr BlockTables kBlueTables(kLumaTables.end());
inline constexpr BlockTables kRedTables(kBlueTables.end());

struct Place {
  StepTable table;
  uint16_t previous_coefficient = kSpareCoefficient;  // where the coefficient before this place goes in the chunk
};

// Reads bytes without stuffing.
struct BitReader {
  // The bit after the last unread one is set, so the zeros at the bottom count the bits read since `bytes`.
  uint64_t bits = 1;
  const uint8_t* bytes = nullptr;
};

// All in one block, so that one register addresses it.
struct Lanes {
  std::array<BitReader, kLanes> readers;
  std::array<uint32_t, kLanes> places;
  alignas(64) std::array<Place, kLongCodePlaces + kChunkCoefficients + 1> place_table;
  alignas(64) std::array<HuffmanStep, kRedTables.end()> steps;
  alignas(64) int16_t chunks[kLanes][kChunkCoefficients + 32] = {};
};

// Steps all lanes until one meets a pattern that has no step, and returns that lane. Not all lanes may be idle.
int RunLanes(Lanes& lanes);

}  // namespace seekless::image
