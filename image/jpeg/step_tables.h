// Huffman decoding as a table of steps, each of which is taken without a branch.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "image/jpeg/huffman.h"

namespace seekless::image {

// What to do for one pattern of the next few bits. A decoder's `place` counts coefficients, in the order of the scan.
// A step reads a symbol with its coefficient, and often a short one before it:
//
//   coefficient[place] = leading
//   place = (place | skip_mask) + advance
//   coefficient[place - 1] = (the next `length` bits) + bias
//
// Those bits hold the codes as well as the value. The bias cancels the codes and applies the sign.
//
// The fields share one word because loads limit the decoder's speed. They are taken out by rotating, which on x86,
// unlike shifting, leaves the word in its register.
class HuffmanStep {
 public:
  // Stops the decoder, at a pattern that no step covers.
  constexpr HuffmanStep() = default;
  constexpr HuffmanStep(int length, int advance, int skip_mask = 0, int leading = 0, int bias = 0)
      : word_(length | skip_mask << 8 | Field(leading) << 16 | Field(bias) << 32 | Field(advance) << 48) {}
  // Reads nothing and stays in place, since a shift by 64 is a shift by 0.
  static constexpr HuffmanStep Idle() { return {64, 0}; }

  bool stops() const { return static_cast<uint8_t>(word_) == 0; }
  int16_t leading() const { return static_cast<int16_t>(std::rotr(word_, 16)); }
  size_t NextPlace(size_t place) const {
    return (place | static_cast<uint8_t>(word_ >> 8)) + (static_cast<int64_t>(word_) >> 48);
  }
  int16_t Value(uint64_t bits) const { return static_cast<int16_t>((bits >> -word_ % 64) + std::rotr(word_, 32)); }
  uint64_t Consume(uint64_t bits) const { return bits << word_ % 64; }

 private:
  static constexpr uint64_t Field(int value) { return static_cast<uint16_t>(value); }

  uint64_t word_ = 0;
};

// So that four steps fit in the 56 bits that one load guarantees.
inline constexpr int kMaxStepBits = 14;

// A long code takes two steps. The first drops the ones that such codes start with, and adds this to the place.
inline constexpr int kLongCodePlaces = 4096;

// A table of steps within a larger array, indexed by the next `index_bits` bits. Its offset doubles as the shift that
// yields the index, since shifts ignore all but the low six bits of their count.
class StepTable {
 public:
  static constexpr StepTable After(int offset, int index_bits) {
    return StepTable(offset + ((64 - index_bits - offset) & 63));
  }

  StepTable() = default;

  constexpr int index_bits() const { return 64 - offset_ % 64; }
  constexpr int begin() const { return offset_; }
  constexpr int end() const { return offset_ + (1 << index_bits()); }
  size_t IndexOf(uint64_t bits) const {
    const size_t offset = offset_;
    return offset + (bits >> offset % 64);
  }

 private:
  explicit constexpr StepTable(int offset) : offset_(offset) {}

  uint16_t offset_ = 0;
};

// The tables for the blocks of one component.
struct BlockTables {
  explicit constexpr BlockTables(int offset)
      : dc(StepTable::After(offset, 9)),
        ac(StepTable::After(dc.end(), 10)),
        last_ac(StepTable::After(ac.end(), 7)),
        long_ac(StepTable::After(last_ac.end(), 9)) {}

  constexpr int end() const { return long_ac.end(); }

  StepTable dc;
  StepTable ac;
  StepTable last_ac;  // has no steps of two symbols, since the second would belong to the next block
  StepTable long_ac;
};

// Writes the `tables` into `steps`. Returns the number of ones that are dropped on the way to `long_ac`.
int BuildSteps(const HuffmanCode& dc, const HuffmanCode& ac, const BlockTables& tables, std::span<HuffmanStep> steps);

}  // namespace seekless::image
