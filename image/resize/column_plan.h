// The weights of a horizontal resize, laid out for vectors.
//
// The horizontal pass leaves a row of 32-bit samples for the vertical one, in groups of 32 columns. A group is four
// octets of eight samples, in the order that packing them to bytes turns into columns 0 to 31:
//
//   0 1 2 3 16 17 18 19 | 4 5 6 7 20 21 22 23 | 8 9 10 11 24 25 26 27 | 12 13 14 15 28 29 30 31
//
// The last group overlaps the one before it, so that it ends with the row. A flip only reverses the plan.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "image/resize/weights.h"

namespace seekless::image {

inline constexpr int kQuadColumns = 4;
inline constexpr int kGroupOctets = 4;
inline constexpr int kGroupColumns = 2 * kQuadColumns * kGroupOctets;
// The input samples that one load and one shuffle reach.
inline constexpr int kWindowSamples = 16;
// In a shuffle, makes the upper three bytes of a 32-bit lane zero.
inline constexpr int32_t kZeroUpperBytes = ~0x7F7F7FFF;

struct alignas(32) Octet {
  int32_t lanes[2 * kQuadColumns];
};

// The first column of a group, in a row of `width`.
inline int GroupStart(int group, int width) {
  return std::max(std::min(group * kGroupColumns, width - kGroupColumns), 0);
}

// Keeps its memory between uses.
struct ColumnPlan {
  // Offsets will count from the input sample `origin`, which is at or before every tap.
  void Compute(const AxisWeights& weights, int origin, bool flip);

  int octets = 0;
  int taps = 0;
  bool has_negative_weights = false;

  // In a narrow plan, the taps of each quad of columns fit in one window. Each octet has the offsets of its two
  // windows, and in `table` the shuffle that picks its first taps out of them, then the weights of each tap.
  //
  // In a wide plan, `taps` is a multiple of four. Each octet has, for each column of its first quad and the matching
  // one of its second, their two offsets, and in `table` their weights, four and four.
  bool is_wide = false;
  std::vector<int32_t> offsets;
  std::vector<Octet> table;
};

}  // namespace seekless::image
