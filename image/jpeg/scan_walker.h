// Reads a whole scan strictly, code by code, to find where each MCU starts. It has no SIMD: its verdict and its entry
// points, and so a pack's bytes, are the same on every CPU.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "image/jpeg/entry_points.h"
#include "image/jpeg/frame.h"
#include "image/jpeg/huffman.h"

namespace seekless::image {

// Keeps its memory between uses.
class ScanWalker {
 public:
  // Returns an entry for every MCU, valid until the next call. Returns none for a scan that breaks a rule of spec.md,
  // or has coefficients so large that inverse DCTs overflow, each in its own way.
  std::span<const EntryPoint> Walk(const Frame& frame);
  // Whether the scan just walked has no spare byte before any marker, and ends with the end of the image.
  bool was_tidy() const { return was_tidy_; }

 private:
  // A code with a look-up table in front of it.
  class IndexedCode {
   public:
    bool Assign(HuffmanCode::Kind kind, std::span<const uint8_t> definition);

    struct Symbol {
      uint8_t bits = 0;  // of the code and the coefficient together; 0 for a bad code
      uint8_t length = 0;
      uint8_t run = 0;
      uint8_t size = 0;
      uint32_t largest_square = 0;  // of a coefficient of that size
    };
    Symbol Find(uint64_t bits) const;

   private:
    static constexpr int kIndexBits = 10;
    static Symbol SymbolOf(const Codeword& word);

    HuffmanCode code_;
    std::array<Symbol, 1 << kIndexBits> index_;
  };

  struct Tables {
    IndexedCode dc;
    IndexedCode ac;
    std::array<uint64_t, kBlockCoefficients> squared_quantizers;
  };

  // Walks the `mcus` that `rest` of the scan starts with, up to the next marker.
  bool WalkInterval(const Frame& frame, int mcus, std::span<const uint8_t>& rest);
  bool WalkBlock(int component, size_t& position, int16_t& predictor) const;
  // Returns the energy of a block's AC coefficients or, unless kExact, an upper bound that is quicker to find. A bad
  // code gives more than any block may have.
  template <bool kExact>
  uint64_t WalkAc(const Tables& tables, size_t position, size_t& end) const;

  std::array<Tables, kMaxComponents> tables_;
  std::vector<uint8_t> unstuffed_;
  std::vector<EntryPoint> mcus_;
  bool was_tidy_ = false;
};

}  // namespace seekless::image
