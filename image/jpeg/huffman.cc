#include "image/jpeg/huffman.h"

namespace seekless::image {

bool HuffmanCode::Assign(Kind kind, std::span<const uint8_t> definition) {
  constexpr int kMaxDcSize = 11;
  constexpr int kMaxAcSize = 10;
  constexpr int kSixteenZeros = 0xF0;
  count_ = 0;
  if (definition.size() > kMaxCodeBits + codewords_.size()) return false;
  const uint8_t* next_symbol = definition.data() + kMaxCodeBits;
  uint32_t code = 0;
  for (int length = 1; length <= kMaxCodeBits; ++length, code *= 2) {
    const uint32_t end = code + definition[length - 1];
    if (end > 1U << length) return false;
    for (; code < end; ++code) {
      const int symbol = *next_symbol++;
      Codeword word{static_cast<uint16_t>(code), static_cast<uint8_t>(length), static_cast<uint8_t>(symbol >> 4),
                    static_cast<uint8_t>(symbol & 15)};
      if (kind == Kind::kDc) {
        if (symbol > kMaxDcSize) continue;
      } else if (symbol == 0) {
        word.run = Codeword::kEndOfBlock;
      } else if (word.size > kMaxAcSize || (word.size == 0 && symbol != kSixteenZeros)) {
        continue;
      }
      codewords_[count_++] = word;
    }
  }
  return true;
}

Codeword HuffmanCode::Find(uint64_t bits) const {
  if (count_ == 0) return {};
  // A binary search without branches, for the last code that is not above `bits`.
  const Codeword* word = codewords_.data();
  for (size_t left = count_; left > 1; left -= left / 2) {
    const Codeword& middle = word[left / 2];
    word += (left / 2) & -static_cast<size_t>(bits >> (64 - middle.length) >= middle.code);
  }
  return bits >> (64 - word->length) == word->code ? *word : Codeword{};
}

}  // namespace seekless::image
