// Most of this is scalar. It is compiled for each target to gain that target's shift and bit-counting instructions.
#include <algorithm>
#include <cstring>

#include "image/jpeg/huffman.h"
#include "image/jpeg/idct.h"
#include "image/jpeg/markers.h"
#include "image/jpeg/progressive_scans.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/progressive_scans_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// The end of the data is checked after each MCU, which cannot read further than this.
constexpr size_t kMcuOverrunBytes = 4 * kBlockCoefficients + 32;
constexpr int kLongestRun = 15;
constexpr int kMaxCoefficientBits = 11;

// For each byte, the positions of its set bits, one in each byte from the lowest.
constexpr std::array<uint64_t, 256> kSetBitsOfBytes = [] {
  std::array<uint64_t, 256> positions{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 7; bit >= 0; --bit) {
      if ((byte >> bit & 1) != 0) positions[byte] = positions[byte] << 8 | bit;
    }
  }
  return positions;
}();

// Reads coded data from which the stuffed zeros have been removed.
class ScanBits {
 public:
  static constexpr size_t kBitsAfterRefill = 56;

  explicit ScanBits(const uint8_t* bytes) : next_(bytes) {}

  HWY_INLINE void Refill() {
    bits_ |= LoadBits(next_) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= kBitsAfterRefill;
  }
  HWY_INLINE uint64_t bits() const { return bits_; }
  HWY_INLINE void Skip(size_t count) {
    bits_ <<= count;
    count_ -= count;
  }
  HWY_INLINE uint64_t Take(size_t count) {
    const uint64_t taken = bits_ >> 1 >> (63 - count);
    Skip(count);
    return taken;
  }
  // Appends up to 63 bits to `word`. There must be 32 at hand.
  HWY_INLINE void AppendTo(uint64_t& word, size_t count) {
    if (HWY_UNLIKELY(count > 32)) {
      word = word << 32 | Take(32);
      count -= 32;
      Refill();
    }
    word = word << count | Take(count);
  }
  HWY_INLINE bool HasPassed(const uint8_t* end) const { return next_ - count_ / 8 > end; }

 private:
  const uint8_t* next_;
  uint64_t bits_ = 0;
  size_t count_ = 0;
};

// A Huffman code with an index of its shorter codewords.
class ScanCode {
 public:
  struct Symbol {
    uint8_t bits = 0;    // of the code and the value together, or 0 if there is no such symbol
    uint8_t length = 0;  // of the code
    uint8_t run = 0;
    uint8_t size = 0;
  };

  // Symbols of more than `max_size` bits are left out.
  bool Assign(HuffmanCode::Kind kind, std::span<const uint8_t> definition, int max_size) {
    max_size_ = max_size;
    if (!code_.Assign(kind, definition)) return false;
    for (const Codeword& word : code_.codewords()) {
      const int spare_bits = kIndexBits - word.length;
      if (spare_bits < 0) break;
      if (word.length > 0) std::fill_n(&index_[word.code << spare_bits], 1 << spare_bits, SymbolOf(word));
    }
    return true;
  }

  HWY_INLINE Symbol Find(uint64_t bits) const {
    const Symbol symbol = index_[bits >> (64 - kIndexBits)];
    return HWY_LIKELY(symbol.bits != 0) ? symbol : SymbolOf(code_.Find(bits));
  }

 private:
  static constexpr int kIndexBits = 10;

  HWY_INLINE Symbol SymbolOf(const Codeword& word) const {
    if (word.size > max_size_) return {};
    return {static_cast<uint8_t>(word.length + word.size), word.length, word.run, word.size};
  }

  HuffmanCode code_;
  int max_size_ = 0;
  std::array<Symbol, 1 << kIndexBits> index_ = {};
};

// Hands out the data of a scan's restart intervals in turn.
class Intervals {
 public:
  Intervals(const Scan& scan, std::vector<uint8_t>& unstuffed) : scan_(scan), rest_(scan.data) {
    unstuffed.resize(std::max(unstuffed.size(), scan.data.size() + kMcuOverrunBytes));
    data_ = unstuffed.data();
  }

  // Call it before each MCU. Returns whether that begins an interval, and if so, call Start.
  HWY_INLINE bool IsOver() { return mcus_left_-- == 0; }
  // Returns false if the interval does not begin with its marker.
  HWY_INLINE bool Start(ScanBits& reader) {
    if (started_ > 0 && TakeMarker(rest_) != RestartMarker(started_ - 1)) return false;
    ++started_;
    mcus_left_ = scan_.restart_interval - 1;  // negative if there are no restarts
    end_ = data_ + TakeCodedData(rest_, data_);
    reader = ScanBits(data_);
    return true;
  }
  const uint8_t* end() const { return end_; }

 private:
  const Scan& scan_;
  std::span<const uint8_t> rest_;
  uint8_t* data_ = nullptr;
  const uint8_t* end_ = nullptr;
  int started_ = 0;
  int mcus_left_ = 0;
};

HWY_INLINE int16_t* KeptBlock(const ComponentCoefficients& component, int column, int row) {
  const Box& kept = component.kept;
  const bool is_kept = row >= kept.top && row < kept.bottom && column >= kept.left && column < kept.right;
  return is_kept ? component.Block(column, row) : nullptr;
}

bool DecodeDcScan(const Frame& frame, const Scan& scan, FrameCoefficients& coefficients, Intervals& intervals) {
  std::array<ScanCode, kMaxComponents> codes;
  for (int i = 0; i < scan.components && !scan.refines; ++i) {
    if (!codes[i].Assign(HuffmanCode::Kind::kDc, scan.codes[i], kMaxCoefficientBits)) return false;
  }
  // In a scan of one component, an MCU is one block. Every other scan has a chroma component, whose blocks are the
  // MCUs.
  const bool is_interleaved = scan.components > 1;
  const Size mcus = coefficients[scan.component[scan.components - 1]].read;
  std::array<int16_t, kMaxComponents> predictors = {};
  ScanBits reader(nullptr);
  for (int row = 0; row < mcus.height; ++row) {
    for (int column = 0; column < mcus.width; ++column) {
      if (intervals.IsOver()) {
        if (!intervals.Start(reader)) return false;
        predictors = {};
      }
      for (int i = 0; i < scan.components; ++i) {
        const Size blocks = is_interleaved ? frame.component[scan.component[i]].blocks : Size{1, 1};
        for (int y = row * blocks.height; y < (row + 1) * blocks.height; ++y) {
          for (int x = column * blocks.width; x < (column + 1) * blocks.width; ++x) {
            reader.Refill();
            if (scan.refines) {
              predictors[i] = static_cast<int16_t>(reader.Take(1));
            } else {
              const ScanCode::Symbol symbol = codes[i].Find(reader.bits());
              if (symbol.bits == 0) return false;
              const int difference = CoefficientValue(reader.bits() << symbol.length, symbol.size);
              predictors[i] = static_cast<int16_t>(predictors[i] + difference);
              reader.Skip(symbol.bits);
            }
            int16_t* const block = KeptBlock(coefficients[scan.component[i]], x, y);
            if (block != nullptr) *block = static_cast<int16_t>(*block | predictors[i] << scan.low_bit);
          }
        }
      }
      if (reader.HasPassed(intervals.end())) return false;
    }
  }
  return true;
}

// The state of a scan of AC coefficients. Each method reads one block, and returns false if that is damaged.
struct AcScan {
  // Reads the upper bits of the coefficients.
  HWY_INLINE bool ReadFirst(uint64_t& nonzero, int16_t* block) {
    uint64_t found = 0;
    for (size_t k = first; k <= last; ++k) {
      reader.Refill();
      const ScanCode::Symbol symbol = code.Find(reader.bits());
      k += symbol.run;
      if (symbol.size == 0) {
        if (symbol.bits == 0) return false;
        reader.Skip(symbol.bits);
        if (symbol.run == kLongestRun) continue;
        StartEmptyBlocks(symbol.run);
        --empty_blocks;
        break;
      }
      if (k > last) return false;
      found |= uint64_t{1} << k;
      if (block != nullptr) {
        block[kCoefficientOffsets[k]] =
            static_cast<int16_t>(CoefficientValue(reader.bits() << symbol.length, symbol.size) * unit);
      }
      reader.Skip(symbol.bits);
    }
    nonzero |= found;
    return true;
  }

  // Reads one more bit. A symbol's run counts only the coefficients that are still zero, and each of the others that it
  // passes has a correction bit after the symbol.
  HWY_INLINE bool ReadRefinement(uint64_t& nonzero, int16_t* block) {
    const uint64_t band = (~uint64_t{0} << first) & (~uint64_t{0} >> (63 - last));
    const uint64_t known = nonzero & band;
    uint64_t corrections = 0;
    size_t k = first;
    if (empty_blocks == 0) {
      uint8_t zeros[kBlockCoefficients + 8];
      const size_t zero_count = ListSetBits(~nonzero & band, zeros);
      uint64_t found = 0;
      for (size_t zero = 0; k <= last; ++zero) {
        reader.Refill();
        const ScanCode::Symbol symbol = code.Find(reader.bits());
        const bool is_positive = (reader.bits() << symbol.length >> 63) != 0;
        reader.Skip(symbol.bits);
        if (symbol.size == 0 && symbol.run != kLongestRun) {
          if (symbol.bits == 0) return false;
          StartEmptyBlocks(symbol.run);
          break;
        }
        zero += symbol.run;
        if (zero >= zero_count) return false;
        const size_t place = zeros[zero];
        reader.AppendTo(corrections, place - (k + symbol.run));
        found |= uint64_t{symbol.size} << place;
        if (block != nullptr) {
          block[kCoefficientOffsets[place]] = static_cast<int16_t>((2 * int{is_positive} - 1) * symbol.size * unit);
        }
        k = place + 1;
      }
      nonzero |= found;
    }
    if (empty_blocks > 0) {
      --empty_blocks;
      reader.Refill();
      reader.AppendTo(corrections, hwy::PopCount(known >> k));
    }
    if (block != nullptr && corrections != 0) Correct(known, corrections, block);
    return true;
  }

  HWY_INLINE void StartEmptyBlocks(size_t run) { empty_blocks = (size_t{1} << run) + reader.Take(run); }

  // Writes up to 8 bytes beyond the positions. Returns their number.
  static HWY_INLINE size_t ListSetBits(uint64_t bits, uint8_t* positions) {
    size_t count = 0;
#pragma GCC unroll 8
    for (uint64_t first_bit = 0; first_bit < 64; first_bit += 8) {
      const uint8_t byte = bits >> first_bit;
      const uint64_t eight = kSetBitsOfBytes[byte] + first_bit * 0x0101010101010101;
      std::memcpy(positions + count, &eight, sizeof eight);
      count += hwy::PopCount(byte);
    }
    return count;
  }

  // Moves the coefficients of `known` away from zero where their bit is set. The last one has the lowest bit.
  HWY_INLINE void Correct(uint64_t known, uint64_t corrections, int16_t* block) const {
    uint8_t places[kBlockCoefficients + 8];
    const size_t count = ListSetBits(known, places);
    for (; corrections != 0; corrections &= corrections - 1) {
      int16_t& value = block[kCoefficientOffsets[places[count - 1 - hwy::Num0BitsBelowLS1Bit_Nonzero64(corrections)]]];
      value = static_cast<int16_t>(value + (value >> 15 | 1) * unit);
    }
  }

  const ScanCode& code;
  size_t first = 0;
  size_t last = 0;
  int unit = 0;  // the value of the scan's lowest bit
  ScanBits reader{nullptr};
  size_t empty_blocks = 0;  // how many of the next blocks have no further symbols
};

template <bool kRefines>
HWY_NOINLINE bool DecodeAcScan(const Scan& scan, ComponentCoefficients& component, Intervals& intervals) {
  ScanCode code;
  const int max_size = kRefines ? 1 : kMaxCoefficientBits - scan.low_bit;
  if (!code.Assign(HuffmanCode::Kind::kProgressiveAc, scan.codes[0], max_size)) return false;
  AcScan state{code, static_cast<size_t>(scan.first), static_cast<size_t>(scan.last), 1 << scan.low_bit};
  uint64_t* nonzero = component.nonzero.data();
  for (int row = 0; row < component.read.height; ++row) {
    for (int column = 0; column < component.read.width; ++column, ++nonzero) {
      if (intervals.IsOver()) {
        if (!intervals.Start(state.reader)) return false;
        state.empty_blocks = 0;
      }
      if (!kRefines && state.empty_blocks > 0) {
        --state.empty_blocks;
        continue;
      }
      // Each call is compiled twice, and the one for a block that is not kept does much less.
      int16_t* const block = KeptBlock(component, column, row);
      bool is_sound = false;
      if (block == nullptr) {
        is_sound = kRefines ? state.ReadRefinement(*nonzero, nullptr) : state.ReadFirst(*nonzero, nullptr);
      } else {
        is_sound = kRefines ? state.ReadRefinement(*nonzero, block) : state.ReadFirst(*nonzero, block);
      }
      if (!is_sound || state.reader.HasPassed(intervals.end())) return false;
    }
  }
  return true;
}

}  // namespace

bool DecodeScan(const Frame& frame, const Scan& scan, FrameCoefficients& coefficients,
                std::vector<uint8_t>& unstuffed) {
  Intervals intervals(scan, unstuffed);
  if (scan.first == 0) return DecodeDcScan(frame, scan, coefficients, intervals);
  ComponentCoefficients& component = coefficients[scan.component[0]];
  return scan.refines ? DecodeAcScan<true>(scan, component, intervals)
                      : DecodeAcScan<false>(scan, component, intervals);
}

bool HasOrdinaryEnergy(const int16_t* band, int blocks, const int16_t* factors) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<float, kBlockSide> floats;
  const hn::Rebind<int32_t, decltype(floats)> ints;
  const hn::Rebind<int16_t, decltype(floats)> shorts;
  for (int block = 0; block < blocks; ++block) {
    const int16_t* const values = band + BlockOffset(block);
    auto energy = hn::Zero(floats);
    for (size_t vector = 0; vector < kPairCoefficients; vector += kPairVectorCoefficients) {
      for (size_t at = vector; at < vector + kBlockSide; at += hn::Lanes(floats)) {
        const auto value = hn::Mul(hn::ConvertTo(floats, hn::PromoteTo(ints, hn::LoadU(shorts, values + at))),
                                   hn::ConvertTo(floats, hn::PromoteTo(ints, hn::LoadU(shorts, factors + at))));
        energy = hn::MulAdd(value, value, energy);
      }
    }
    if (hn::GetLane(hn::SumOfLanes(floats, energy)) > static_cast<float>(kMaxBlockEnergy)) return false;
  }
  return true;
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(DecodeScan);
bool DecodeScan(const Frame& frame, const Scan& scan, FrameCoefficients& coefficients,
                std::vector<uint8_t>& unstuffed) {
  return HWY_DYNAMIC_DISPATCH(DecodeScan)(frame, scan, coefficients, unstuffed);
}

HWY_EXPORT(HasOrdinaryEnergy);
bool HasOrdinaryEnergy(const int16_t* band, int blocks, const int16_t* factors) {
  return HWY_DYNAMIC_DISPATCH(HasOrdinaryEnergy)(band, blocks, factors);
}

}  // namespace seekless::image
#endif
