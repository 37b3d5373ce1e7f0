#include "image/jpeg/huffman.h"

namespace seekless::image {

namespace {

Codeword MakeCodeword(HuffmanCode::Kind kind, uint16_t code, uint8_t length, uint8_t symbol) {
  constexpr int kMaxDcSize = 11;
  constexpr int kMaxAcSize = 10;
  constexpr int kSixteenZeros = 0xF0;
  const Codeword word{code, length, static_cast<uint8_t>(symbol >> 4), static_cast<uint8_t>(symbol & 15)};
  if (kind == HuffmanCode::Kind::kProgressiveAc) return word;
  if (kind == HuffmanCode::Kind::kDc) return symbol <= kMaxDcSize ? word : Codeword{};
  if (symbol == 0) return {code, length, Codeword::kEndOfBlock, 0};
  return word.size <= kMaxAcSize && (word.size > 0 || symbol == kSixteenZeros) ? word : Codeword{};
}

}  // namespace

bool HuffmanCode::Assign(Kind kind, std::span<const uint8_t> definition) {
  const std::span<const uint8_t> symbols = definition.subspan(kMaxCodeBits);
  if (symbols.size() > codewords_.size()) return false;
  count_ = symbols.size();
  int index = 0;
  int code = 0;
  for (int length = 1; length <= kMaxCodeBits; ++length, code *= 2) {
    const int end = code + definition[length - 1];
    if (end >= 1 << length) return false;  // the standard reserves the codes that are all ones
    index_bias_[length - 1] = index - code;
    first_longer_code_[length - 1] = end << (kMaxCodeBits - length);
    for (; code < end; ++code, ++index) codewords_[index] = MakeCodeword(kind, code, length, symbols[index]);
  }
  return true;
}

Codeword HuffmanCode::Find(uint64_t bits) const {
  const auto top = static_cast<uint16_t>(bits >> (64 - kMaxCodeBits));
  uint16_t shorter_lengths = 0;
  for (const uint16_t first : first_longer_code_) shorter_lengths += top >= first ? 1 : 0;
  if (shorter_lengths == kMaxCodeBits) return {};
  return codewords_[index_bias_[shorter_lengths] + (top >> (kMaxCodeBits - 1 - shorter_lengths))];
}

}  // namespace seekless::image
