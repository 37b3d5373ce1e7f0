#include "tests/support/pixels.h"

#include <algorithm>
#include <utility>

namespace seekless::testing {
namespace {

std::pair<int, int> RandomStretch(internal::Random& random, int size) {
  const int begin = random.Below(4) == 0 ? 0 : Between(random, 0, size - 1);
  return {begin, random.Below(4) == 0 ? size : Between(random, begin + 1, size)};
}

void PaintTile(internal::Random& random, const image::Planes& tile) {
  const int style = Between(random, 0, 4);
  for (int c = 0; c < tile.channels; ++c) {
    const int base = Between(random, 0, 255);
    const int slope = Between(random, -6, 6);
    for (int y = 0; y < tile.height; ++y) {
      for (int x = 0; x < tile.width; ++x) {
        const int noise = Between(random, 0, 255);
        const int styles[] = {base, base + slope * (x + y), base + noise / 16, noise, noise < 128 ? 0 : 255};
        tile.Row(c, y)[x] = std::clamp(styles[style], 0, 255);
      }
    }
  }
}

}  // namespace

Box RandomBox(internal::Random& random, Size size) {
  const auto [left, right] = RandomStretch(random, size.width);
  const auto [top, bottom] = RandomStretch(random, size.height);
  return {left, top, right, bottom};
}

image::Resampling RandomResampling(internal::Random& random, Size size, int max_scaled_side) {
  const auto scale = [&](int side) {
    const int choices[] = {side, Between(random, 1, 8), Between(random, side / 4 + 1, side + 1),
                           Between(random, 1, max_scaled_side)};
    return choices[random.Below(4)];
  };
  image::Resampling resampling{.source = RandomBox(random, size)};
  resampling.scaled = {scale(resampling.source.width()), scale(resampling.source.height())};
  resampling.window = RandomBox(random, resampling.scaled);
  resampling.filter = static_cast<Interpolation>(random.Below(3));
  resampling.flip = random.Below(2) == 0;
  return resampling;
}

void PaintRandomPicture(internal::Random& random, const image::Planes& out) {
  const int side = Between(random, 5, 40);
  for (int top = 0; top < out.height; top += side) {
    for (int left = 0; left < out.width; left += side) {
      PaintTile(random, out.Crop({left, top, std::min(left + side, out.width), std::min(top + side, out.height)}));
    }
  }
}

::testing::AssertionResult SamePixels(const image::Planes& actual, const image::Planes& expected) {
  if (actual.size() != expected.size() || actual.channels != expected.channels) {
    return ::testing::AssertionFailure() << "the shapes differ";
  }
  for (int c = 0; c < actual.channels; ++c) {
    for (int y = 0; y < actual.height; ++y) {
      const uint8_t* row = actual.Row(c, y);
      if (std::equal(row, row + actual.width, expected.Row(c, y))) continue;
      const auto [got, wanted] = std::mismatch(row, row + actual.width, expected.Row(c, y));
      return ::testing::AssertionFailure() << "plane " << c << ", row " << y << ", column " << got - row << " is "
                                           << int{*got} << ", not " << int{*wanted};
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace seekless::testing
