// The random parameters of one view of one sample.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "seekless/internal/random.h"
#include "seekless/transforms.h"

namespace seekless::image {

// A copy repeats the draws of the original.
class Draws {
 public:
  explicit Draws(const internal::Random& random) : random_(random) {}

  uint64_t Bits() { return random_.Next(); }
  bool Chance(double p) { return random_.Uniform() < p; }
  int Below(size_t bound) { return static_cast<int>(random_.Below(bound)); }
  double Sign() { return Chance(0.5) ? -1 : 1; }

  double Uniform(transforms::Range range) { return range.min + (range.max - range.min) * random_.Uniform(); }
  // In float32, as torch draws. So even a fixed parameter is rounded, which can decide a tie.
  double UniformFloat(transforms::Range range) { return static_cast<float>(Uniform(range)); }
  double LogUniform(transforms::Range range) { return std::exp(Uniform({std::log(range.min), std::log(range.max)})); }

  // Standard normal, by the Box-Muller method.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - random_.Uniform()));
    return radius * std::cos(2 * std::numbers::pi * random_.Uniform());
  }

  // An index, with a chance in proportion to its weight. At least one weight is positive.
  size_t Weighted(std::span<const double> weights) {
    double total = 0;
    for (const double weight : weights) total += weight;
    double rest = Uniform({0, total});
    size_t chosen = 0;
    for (size_t i = 0; i < weights.size() && rest >= 0; ++i) {
      if (weights[i] > 0) chosen = i;
      rest -= weights[i];
    }
    return chosen;
  }

  // Puts the items in a random order.
  template <typename Item>
  void Shuffle(std::span<Item> items) {
    for (size_t i = 0; i + 1 < items.size(); ++i) std::swap(items[i], items[i + Below(items.size() - i)]);
  }

  // A box of this size at a uniform place inside `bounds`.
  Box Place(Size size, Size bounds) {
    const int top = Below(bounds.height - size.height + 1);
    const int left = Below(bounds.width - size.width + 1);
    return {left, top, left + size.width, top + size.height};
  }

 private:
  internal::Random random_;
};

}  // namespace seekless::image
