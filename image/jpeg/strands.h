// The inner loop of Huffman decoding. Each look-up depends on the one before, so a single stream leaves the core mostly
// idle. Entry points make the rows of a JPEG independent of each other. A strand decodes one row, and the loop takes a
// step in each strand in turn.
#pragma once

#include <array>
#include <cstdint>

#include "image/jpeg/chunk.h"
#include "image/jpeg/step_tables.h"

namespace seekless::image {

inline constexpr int kStrands = 4;

// A strand's place is the number of the next coefficient in its chunk. The 64 places from this one on stop the strand:
// a damaged run of zeros may jump that far past the chunk's end.
inline constexpr int kChunkEndPlace = kChunkCoefficients;
// A strand without work is put here, where a step reads nothing and leads to the same place.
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

// Reads coded data from which the stuffed zeros have been removed.
struct BitReader {
  // The bit after the last unread one is set, so the zeros at the bottom count the bits read since `bytes`.
  uint64_t bits = 1;
  const uint8_t* bytes = nullptr;
};

// All in one block, so that one register addresses it.
struct Strands {
  std::array<BitReader, kStrands> readers;
  std::array<uint32_t, kStrands> places;
  alignas(64) std::array<Place, kLongCodePlaces + kChunkCoefficients + 1> place_table;
  alignas(64) std::array<HuffmanStep, kRedTables.end()> steps;
  alignas(64) int16_t chunks[kStrands][kChunkCoefficients + kPairCoefficients] = {};
};

// Steps all strands until one meets a pattern that has no step, and returns that strand. Not all strands may be idle.
int RunStrands(Strands& strands);

}  // namespace seekless::image
