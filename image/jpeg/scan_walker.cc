#include "image/jpeg/scan_walker.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "image/jpeg/idct.h"
#include "image/jpeg/markers.h"

namespace seekless::image {
namespace {

// The end of the data is checked after each block, which cannot read further than this.
constexpr size_t kBlockOverrunBytes = 4 * kBlockCoefficients + 16;

const uint8_t* FindPrefix(const uint8_t* begin, const uint8_t* end) {
  const void* found = std::memchr(begin, kMarkerPrefix, end - begin);
  return found != nullptr ? static_cast<const uint8_t*>(found) : end;
}

}  // namespace

bool ScanWalker::IndexedCode::Assign(HuffmanCode::Kind kind, std::span<const uint8_t> definition) {
  if (std::ranges::equal(definition, definition_)) return true;
  definition_.clear();
  if (!code_.Assign(kind, definition)) return false;
  index_.fill({});
  for (const Codeword& word : code_.codewords()) {
    const int spare_bits = kIndexBits - word.length;
    if (spare_bits < 0) break;
    if (word.length > 0) std::fill_n(&index_[word.code << spare_bits], 1 << spare_bits, SymbolOf(word));
  }
  for (uint64_t pattern = 0; kind == HuffmanCode::Kind::kAc && pattern < strides_.size(); ++pattern) {
    strides_[pattern] = StrideOf(pattern << (64 - kStrideBits));
  }
  definition_.assign(definition.begin(), definition.end());
  return true;
}

ScanWalker::IndexedCode::Symbol ScanWalker::IndexedCode::SymbolOf(const Codeword& word) {
  return {static_cast<uint8_t>(word.length + word.size), word.length, word.run, word.size};
}

// Only a symbol's code has to be among the known bits.
ScanWalker::IndexedCode::Stride ScanWalker::IndexedCode::StrideOf(uint64_t bits) const {
  constexpr uint32_t kMostPlaces = kBlockCoefficients - 1;
  constexpr int kLargestSize = 8;  // the squares of all that can fit stay below 2^19
  uint32_t length = 0;
  uint32_t places = 0;
  uint32_t squares = 0;
  while (true) {
    const Symbol symbol = index_[bits << length >> (64 - kIndexBits)];
    if (symbol.bits == 0 || length + symbol.length > kStrideBits || symbol.size > kLargestSize) break;
    if (symbol.run == Codeword::kEndOfBlock) return {length + symbol.bits, places, 1, squares};
    if (places + symbol.run + 1 >= kMostPlaces) break;
    length += symbol.bits;
    places += symbol.run + 1;
    squares += ((1 << symbol.size) - 1) * ((1 << symbol.size) - 1);
  }
  return {length, length == 0 ? kMostPlaces : places, 0, squares};
}

inline ScanWalker::IndexedCode::Symbol ScanWalker::IndexedCode::Find(uint64_t bits) const {
  const Symbol symbol = index_[bits >> (64 - kIndexBits)];
  if (symbol.bits != 0) [[likely]] {
    return symbol;
  }
  return SymbolOf(code_.Find(bits));
}

std::span<const EntryPoint> ScanWalker::Walk(const Frame& frame) {
  if (frame.scan.size() > std::numeric_limits<uint32_t>::max() / 8) return {};
  for (int c = 0; c < frame.components; ++c) {
    const Component& component = frame.component[c];
    if (!tables_[c].dc.Assign(HuffmanCode::Kind::kDc, component.dc_code)) return {};
    if (!tables_[c].ac.Assign(HuffmanCode::Kind::kAc, component.ac_code)) return {};
    std::transform(component.quantization.begin(), component.quantization.end(), tables_[c].squared_quantizers.begin(),
                   [](uint64_t quantizer) { return quantizer * quantizer; });
    uint64_t largest = 0;
    for (int k = 1; k < kBlockCoefficients; ++k) {
      tables_[c].largest_before[k] = largest;
      largest = std::max(largest, tables_[c].squared_quantizers[k]);
    }
  }
  unstuffed_.resize(std::max(unstuffed_.size(), frame.scan.size() + kBlockOverrunBytes));
  mcus_.clear();
  was_tidy_ = true;
  std::span<const uint8_t> rest = frame.scan;
  int left = frame.mcu_rows() * frame.mcu_columns();
  for (int interval = 0;; ++interval) {
    const int mcus = frame.restart_interval == 0 ? left : std::min(left, frame.restart_interval);
    if (!WalkInterval(frame, mcus, rest)) return {};
    left -= mcus;
    was_tidy_ &= rest.size() >= 2 && rest[1] == (left == 0 ? uint8_t{kEndOfImage} : RestartMarker(interval));
    if (left == 0) return mcus_;
    if (TakeMarker(rest) != RestartMarker(interval)) return {};
  }
}

bool ScanWalker::WalkInterval(const Frame& frame, int mcus, std::span<const uint8_t>& rest) {
  size_t passed_bytes = frame.scan.size() - rest.size();  // of the scan, that are not in `unstuffed_`
  const size_t end = 8 * TakeCodedData(rest, unstuffed_.data());
  size_t position = 0;
  const uint8_t* const data = unstuffed_.data();
  const uint8_t* const data_end = data + end / 8;
  const uint8_t* stuffed = FindPrefix(data, data_end);
  EntryPoint entry;
  for (int mcu = 0; mcu < mcus; ++mcu) {
    for (; stuffed < data + position / 8; stuffed = FindPrefix(stuffed + 1, data_end)) ++passed_bytes;
    entry.position = 8 * passed_bytes + position;
    mcus_.push_back(entry);
    for (int c = 0; c < frame.components; ++c) {
      const Size blocks = frame.component[c].blocks;
      for (int block = 0; block < blocks.width * blocks.height; ++block) {
        if (!WalkBlock(c, position, entry.predictors[c]) || position > end) return false;
      }
    }
  }
  was_tidy_ &= end - position < 8;
  return true;
}

bool ScanWalker::WalkBlock(int component, size_t& position, int16_t& predictor) const {
  const Tables& tables = tables_[component];
  const uint64_t bits = BitsAt(unstuffed_.data(), position);
  const IndexedCode::Symbol symbol = tables.dc.Find(bits);
  const int dc = predictor + CoefficientValue(bits << symbol.length, symbol.size);
  predictor = static_cast<int16_t>(dc);
  if (symbol.bits == 0 || predictor != dc) return false;

  const uint64_t dc_energy = static_cast<uint64_t>(dc * dc) * tables.squared_quantizers[0];
  const size_t first_ac = position + symbol.bits;
  const auto fits = [&](uint64_t ac_energy) { return dc_energy + ac_energy <= kMaxBlockEnergy; };
  return fits(WalkAc<false>(tables, first_ac, position)) || fits(WalkAc<true>(tables, first_ac, position));
}

template <bool kExact>
inline uint64_t ScanWalker::WalkAc(const Tables& tables, size_t position, size_t& end) const {
  constexpr uint64_t kInvalid = kMaxBlockEnergy + 1;
  const uint8_t* const data = unstuffed_.data();
  uint64_t bits = BitsAt(data, position);
  uint64_t energy = 0;
  // A load gives 57 bits and a symbol takes up to 26, so loading from this symbol's start covers the next one too.
  // That load need not wait for this symbol's length.
  const auto pass = [&](size_t count) {
    bits = BitsAt(data, position) << count;
    position += count;
  };
  for (size_t k = 1; k < kBlockCoefficients;) {
    if (const IndexedCode::Stride stride = tables.ac.FindStride(bits);
        !kExact && k + stride.places < kBlockCoefficients) [[likely]] {
      pass(stride.bits);
      k += stride.places;
      energy += tables.largest_before[k] * stride.largest_squares;
      if (stride.ends_block) break;
      continue;
    }
    const IndexedCode::Symbol symbol = tables.ac.Find(bits);
    if (symbol.bits == 0) return kInvalid;
    const int value = CoefficientValue(bits << symbol.length, symbol.size);
    pass(symbol.bits);
    k += symbol.run;
    if (k >= kBlockCoefficients) {
      if (symbol.run != Codeword::kEndOfBlock) return kInvalid;
      break;
    }
    energy += tables.squared_quantizers[k++] * static_cast<uint64_t>(value * value);
  }
  end = position;
  return energy;
}

}  // namespace seekless::image
