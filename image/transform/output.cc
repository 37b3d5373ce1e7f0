#include "image/transform/output.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "image/transform/kernels/store.h"
#include "seekless/internal/random.h"

namespace seekless::image {
namespace {

constexpr int kNoiseBits = 12;
using NoiseTable = std::array<float, 1 << kNoiseBits>;

// The standard normal distribution, as the middles of equally likely intervals.
NoiseTable NormalQuantiles() {
  NoiseTable table;
  double x = 0;
  const size_t half = table.size() / 2;
  for (size_t i = 0; i < half; ++i) {
    const double wanted = (static_cast<double>(i) + 0.5) / half;  // the chance of a value within x of zero
    for (int newton_step = 0; newton_step < 6; ++newton_step) {
      x += (wanted - std::erf(x / std::numbers::sqrt2)) * std::sqrt(std::numbers::pi / 2) * std::exp(x * x / 2);
    }
    table[half + i] = static_cast<float>(x);
    table[half - 1 - i] = static_cast<float>(-x);
  }
  return table;
}

void FillWithNoise(float* values, int count, internal::Random& random) {
  static const NoiseTable kQuantiles = NormalQuantiles();
  for (int i = 0; i < count;) {
    uint64_t bits = random.Next();
    for (int k = 0; k < 64 / kNoiseBits && i < count; ++k, bits >>= kNoiseBits) {
      values[i++] = kQuantiles[bits % kQuantiles.size()];
    }
  }
}

}  // namespace

void WriteImage(const Planes& image, const ValueMap& values, const Destination& destination) {
  const size_t pixels = static_cast<size_t>(image.width) * image.height;
  StoreLevels({image.data, image.plane_stride, image.channels, pixels}, values, {destination, pixels, 0});
}

void WritePatch(const Patch& patch, int channels, Size size, const Destination& destination) {
  constexpr int kChunk = 256;  // pixels; a whole number of vectors
  float chunk[3 * kChunk];
  for (int c = 0; c < 3; ++c) std::fill_n(chunk + c * kChunk, kChunk, patch.value[c]);
  internal::Random random({patch.noise_seed.value_or(0)});
  const size_t pixels = static_cast<size_t>(size.width) * size.height;
  for (int y = patch.box.top; y < patch.box.bottom; ++y) {
    for (int x = patch.box.left; x < patch.box.right; x += kChunk) {
      const int count = std::min(kChunk, patch.box.right - x);
      for (int c = 0; c < channels && patch.noise_seed; ++c) FillWithNoise(chunk + c * kChunk, count, random);
      StoreFloats({chunk, kChunk, channels, static_cast<size_t>(count)}, patch.later,
                  {destination, pixels, static_cast<size_t>(y) * size.width + x});
    }
  }
}

}  // namespace seekless::image
