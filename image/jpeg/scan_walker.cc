#include "image/jpeg/scan_walker.h"

#include <algorithm>
#include <limits>

#include "image/jpeg/markers.h"

namespace seekless::image {
namespace {

// The end of the data is checked after each block, which cannot read further than this.
constexpr size_t kBlockOverrunBytes = 4 * kBlockCoefficients + 16;

// The inverse DCT's 16-bit sums are at most 16 times the root of a block's energy, the sum of its squared coefficients.
// Real pixels have an energy of at most 1024 squared before they are quantised.
constexpr uint64_t kMaxBlockEnergy = 2000 * 2000;

uint64_t Energy(int coefficient, uint16_t quantizer) {
  const int64_t value = int64_t{coefficient} * quantizer;
  return value * value;
}

}  // namespace

bool ScanWalker::IndexedCode::Assign(HuffmanCode::Kind kind, std::span<const uint8_t> definition) {
  if (!code_.Assign(kind, definition)) return false;
  index_.fill({});
  for (const Codeword& word : code_.codewords()) {
    const int spare_bits = kIndexBits - word.length;
    if (spare_bits < 0) break;
    std::fill_n(&index_[word.code << spare_bits], 1 << spare_bits, SymbolOf(word));
  }
  return true;
}

ScanWalker::IndexedCode::Symbol ScanWalker::IndexedCode::SymbolOf(const Codeword& word) {
  return {static_cast<uint8_t>(word.length + word.size), word.length, word.run, word.size};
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
    if (!dc_[c].Assign(HuffmanCode::Kind::kDc, frame.component[c].dc_code)) return {};
    if (!ac_[c].Assign(HuffmanCode::Kind::kAc, frame.component[c].ac_code)) return {};
  }
  unstuffed_.resize(std::max(unstuffed_.size(), frame.scan.size() + kBlockOverrunBytes));
  mcus_.clear();
  std::span<const uint8_t> rest = frame.scan;
  int left = frame.mcu_rows() * frame.mcu_columns();
  for (int interval = 0;; ++interval) {
    const int mcus = frame.restart_interval == 0 ? left : std::min(left, frame.restart_interval);
    if (!WalkInterval(frame, mcus, rest)) return {};
    left -= mcus;
    if (left == 0) return mcus_;
    if (TakeMarker(rest) != RestartMarker(interval)) return {};
  }
}

bool ScanWalker::WalkInterval(const Frame& frame, int mcus, std::span<const uint8_t>& rest) {
  size_t passed_bytes = frame.scan.size() - rest.size();  // of the scan, that are not in `unstuffed_`
  const size_t end = 8 * TakeCodedData(rest, unstuffed_.data());
  size_t position = 0;
  size_t counted_bytes = 0;
  EntryPoint entry;
  for (int mcu = 0; mcu < mcus; ++mcu) {
    passed_bytes += std::count(&unstuffed_[counted_bytes], &unstuffed_[position / 8], kMarkerPrefix);
    counted_bytes = position / 8;
    entry.position = 8 * passed_bytes + position;
    mcus_.push_back(entry);
    for (int c = 0; c < frame.components; ++c) {
      const Size blocks = frame.component[c].blocks;
      for (int block = 0; block < blocks.width * blocks.height; ++block) {
        if (!WalkBlock(frame, c, position, entry.predictors[c]) || position > end) return false;
      }
    }
  }
  return true;
}

inline bool ScanWalker::WalkBlock(const Frame& frame, int component, size_t& position, int16_t& predictor) const {
  const uint16_t* const quantization = frame.component[component].quantization.data();
  const uint8_t* const data = unstuffed_.data();
  // A load gives 57 bits and a symbol takes up to 27. So each symbol uses the load that was issued before the previous
  // one, and never waits for it.
  size_t at = position;
  uint64_t bits = LoadBits(data + at / 8) << at % 8;
  const auto take = [&](const IndexedCode::Symbol& symbol) {
    const int value = CoefficientValue(bits << symbol.length, symbol.size);
    bits = LoadBits(data + at / 8) << at % 8 << symbol.bits;
    at += symbol.bits;
    return value;
  };

  const IndexedCode::Symbol first = dc_[component].Find(bits);
  const int dc = predictor + take(first);
  predictor = static_cast<int16_t>(dc);
  if (first.bits == 0 || predictor != dc) return false;
  uint64_t energy = Energy(dc, quantization[0]);
  for (int k = 1; k < kBlockCoefficients; ++k) {
    const IndexedCode::Symbol symbol = ac_[component].Find(bits);
    if (symbol.bits == 0) return false;
    const int value = take(symbol);
    k += symbol.run;
    if (k >= kBlockCoefficients) {
      if (symbol.run != Codeword::kEndOfBlock) return false;
      break;
    }
    energy += Energy(value, quantization[k]);
  }
  position = at;
  return energy <= kMaxBlockEnergy;
}

}  // namespace seekless::image
