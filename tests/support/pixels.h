// Random pictures and boxes, and comparisons of pixels.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "image/planes.h"
#include "image/resample.h"
#include "seekless/internal/random.h"

namespace seekless::testing {

// Owns planes that are exactly as large as their pixels, so that a sanitizer sees any store beyond them.
class Pixels {
 public:
  Pixels(int channels, Size size)
      : bytes_(static_cast<size_t>(channels) * size.width * size.height),
        planes_(image::Planes::Dense(bytes_.data(), channels, size)) {}
  Pixels(Pixels&&) = default;

  const image::Planes& planes() const { return planes_; }

 private:
  std::vector<uint8_t> bytes_;
  image::Planes planes_;
};

// Uniform in [low, high].
inline int Between(internal::Random& random, int low, int high) {
  return low + static_cast<int>(random.Below(high - low + 1));
}

// A box that is not empty, and often touches an edge.
Box RandomBox(internal::Random& random, Size size);

image::Resampling RandomResampling(internal::Random& random, Size size, int max_scaled_side);

// Paints tiles of flat colour, gradients, noise, and black and white speckles.
void PaintRandomPicture(internal::Random& random, const image::Planes& out);

// Names the first sample that differs.
::testing::AssertionResult SamePixels(const image::Planes& actual, const image::Planes& expected);

}  // namespace seekless::testing
