#include "image/jpeg/step_tables.h"

#include <algorithm>
#include <bit>

#include "image/jpeg/frame.h"

namespace seekless::image {
namespace {

// The bits of a step that come before its last symbol: none, or a whole short symbol.
struct StepPrefix {
  uint32_t bits = 0;
  int length = 0;
  int value = 0;
};

// A step must see the coefficient's first bit, which is its sign.
int BitsToRecognize(const Codeword& word) { return word.length + (word.size > 0 ? 1 : 0); }

class StepWriter {
 public:
  StepWriter(std::span<HuffmanStep> steps, StepTable table, int extra_advance = 0)
      : steps_(&steps[table.begin()]), index_bits_(table.index_bits()), extra_advance_(extra_advance) {
    std::fill_n(steps_, 1 << index_bits_, HuffmanStep{});
  }

  // Sends every pattern that starts with `ones` ones to the table of long codes.
  void WriteLongCodes(int ones) const { Fill((1U << ones) - 1, ones, HuffmanStep(ones, kLongCodePlaces)); }

  // Writes the steps of those `words` that fit after the prefix.
  void WriteSymbols(std::span<const Codeword> words, const StepPrefix& prefix = {}) const {
    for (const Codeword& word : words) {
      if (prefix.length + word.length > index_bits_) break;
      WriteSymbol(word, prefix);
    }
  }

  // Writes the steps that read one of `firsts`, at the decoder's place, and then one of `seconds`.
  void WritePairs(std::span<const Codeword> firsts, std::span<const Codeword> seconds) const {
    constexpr int kMaxLeadingSize = 7;
    if (seconds.empty()) return;
    for (const Codeword& first : firsts) {
      const int length = first.length + first.size;
      if (first.length >= index_bits_) break;
      if (first.length == 0 || first.run != 0 || first.size > kMaxLeadingSize ||
          length + seconds[0].length > index_bits_)
        continue;
      for (uint32_t raw = 0; raw < 1U << first.size; ++raw) {
        const int value = CoefficientValue(uint64_t{raw} << 1 << (63 - first.size), first.size);
        WriteSymbols(seconds, {first.code << first.size | raw, length, value});
      }
    }
  }

  void WriteSymbol(const Codeword& word, const StepPrefix& prefix = {}) const {
    const int known_bits = prefix.length + BitsToRecognize(word);
    const int length = prefix.length + word.length + word.size;
    if (word.length == 0 || known_bits > index_bits_ || length > kMaxStepBits) return;
    const bool ends_block = word.run == Codeword::kEndOfBlock;
    const int advance = ends_block ? 1 : (prefix.length > 0 ? 1 : 0) + word.run + 1;
    const uint32_t codes = prefix.bits << word.length | word.code;
    const auto step = [&](int sign_bias) {
      return HuffmanStep(length, advance + extra_advance_, ends_block ? kBlockCoefficients - 1 : 0, prefix.value,
                         sign_bias - static_cast<int>(codes << word.size));
    };
    if (word.size == 0) return Fill(codes, known_bits, step(0));
    Fill(codes << 1, known_bits, step(1 - (1 << word.size)));
    Fill(codes << 1 | 1, known_bits, step(0));
  }

 private:
  void Fill(uint32_t pattern, int pattern_bits, HuffmanStep step) const {
    const int spare_bits = index_bits_ - pattern_bits;
    std::fill_n(steps_ + (pattern << spare_bits), 1 << spare_bits, step);
  }

  HuffmanStep* steps_;
  int index_bits_;
  int extra_advance_;
};

int LeadingOnes(const Codeword& word) { return std::countl_one<uint16_t>(word.code << (kMaxCodeBits - word.length)); }

// How many leading ones send a code to the table of long codes, or 0 if `table` has a step for every code. A code with
// few ones and a long value is left to the slow path: dropping so few would not make the longest codes fit.
int LongCodeOnes(const HuffmanCode& code, StepTable table) {
  constexpr int kFewestOnes = 4;
  for (const Codeword& word : code.codewords()) {
    const bool is_too_long = word.length + word.size > kMaxStepBits && LeadingOnes(word) >= kFewestOnes;
    if (is_too_long || BitsToRecognize(word) > table.index_bits()) {
      return std::min(LeadingOnes(word), table.index_bits() - 1);
    }
  }
  return 0;
}

}  // namespace

int BuildSteps(const HuffmanCode& dc, const HuffmanCode& ac, const BlockTables& tables, std::span<HuffmanStep> steps) {
  const StepWriter first(steps, tables.dc);
  first.WriteSymbols(dc.codewords());
  first.WritePairs(dc.codewords(), ac.codewords());

  const int ones = LongCodeOnes(ac, tables.ac);
  const StepWriter middle(steps, tables.ac);
  if (ones > 0) middle.WriteLongCodes(ones);
  middle.WriteSymbols(ac.codewords());
  middle.WritePairs(ac.codewords(), ac.codewords());

  StepWriter(steps, tables.last_ac).WriteSymbols(ac.codewords());

  const StepWriter long_codes(steps, tables.long_ac, -kLongCodePlaces);
  for (Codeword word : ac.codewords()) {
    if (word.length <= ones || LeadingOnes(word) < ones) continue;
    word.length -= ones;
    word.code &= (1 << word.length) - 1;
    long_codes.WriteSymbol(word);
  }
  return ones;
}

}  // namespace seekless::image
