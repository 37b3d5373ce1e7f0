// A JPEG Huffman code, and what its symbols mean.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace seekless::image {

inline constexpr int kMaxCodeBits = 16;

// The 64 bits that start at `bytes`, with the first at the top.
inline uint64_t LoadBits(const uint8_t* bytes) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word;
  std::memcpy(&word, bytes, sizeof word);
  return __builtin_bswap64(word);
}

// At least 57 bits, from bit `position` of `bytes`.
inline uint64_t BitsAt(const uint8_t* bytes, size_t position) { return LoadBits(bytes + position / 8) << position % 8; }

// The coefficient that the top `size` bits of `bits` stand for.
inline int CoefficientValue(uint64_t bits, int size) {
  const int raw = static_cast<int>(bits >> 1 >> (63 - size));
  const int if_negative = static_cast<int>(bits >> 63) - 1;
  return raw + (if_negative & (1 - (1 << size)));
}

// A symbol says: skip `run` zeros, then read a coefficient of `size` bits.
struct Codeword {
  static constexpr uint8_t kEndOfBlock = 63;  // a run that reaches past the block from every AC coefficient

  uint16_t code = 0;
  uint8_t length = 0;  // 0 for no codeword
  uint8_t run = 0;
  uint8_t size = 0;
};

class HuffmanCode {
 public:
  // In a progressive scan, every AC symbol is its run and its size as they stand.
  enum class Kind { kDc, kAc, kProgressiveAc };

  // `definition` is 16 counts and then as many symbols. Returns false if they make no prefix code.
  bool Assign(Kind kind, std::span<const uint8_t> definition);

  // In the order of their codes, so the shortest first. Symbols that an 8-bit sequential JPEG cannot have are empty.
  std::span<const Codeword> codewords() const { return {codewords_.data(), count_}; }

  // The codeword at the top of `bits`, or one of length 0.
  Codeword Find(uint64_t bits) const;

 private:
  std::array<Codeword, 256> codewords_;
  size_t count_ = 0;
  // For each length from 1: where its codes end, aligned to the top of 16 bits, and a codeword's index less its code.
  std::array<uint16_t, kMaxCodeBits> first_longer_code_ = {};
  std::array<int, kMaxCodeBits> index_bias_ = {};
};

}  // namespace seekless::image
