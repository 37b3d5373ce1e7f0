// The random numbers behind shuffling and augmentation. Packs, epoch orders and saved states depend on these exact
// values, so they never change. The standard library's distributions differ between implementations.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace seekless::internal {

// SplitMix64, started from a hash of the key's parts.
class Random {
 public:
  explicit Random(std::initializer_list<uint64_t> key) {
    for (const uint64_t part : key) state_ = Next() ^ part;
    state_ = Next();
  }

  uint64_t Next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // Uniform in [0, bound), with a bias below bound / 2^64.
  uint64_t Below(uint64_t bound) { return static_cast<uint64_t>(static_cast<__uint128_t>(Next()) * bound >> 64); }

  // Uniform in [0, 1).
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

 private:
  uint64_t state_ = 0;
};

}  // namespace seekless::internal
