#include "seekless/preview/stretch.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

namespace seekless::tools {
namespace {

// Where the percentiles are equal, as in an image that is nearly all background, it takes the extremes.
std::pair<double, double> BlackAndWhite(std::vector<float> numbers) {
  std::erase_if(numbers, [](float number) { return !std::isfinite(number); });
  if (numbers.empty()) return {0, 0};
  std::ranges::sort(numbers);
  const size_t tail = numbers.size() / 50;
  const float low = numbers[tail];
  const float high = numbers[numbers.size() - 1 - tail];
  return low < high ? std::pair(low, high) : std::pair(numbers.front(), numbers.back());
}

}  // namespace

RgbImage Stretched(const Images& view) {
  const size_t bands = view.shape.channels;
  const std::span values(reinterpret_cast<const float*>(view.data.get()), view.shape.elements());
  std::vector<float> numbers(values.size() / bands);
  RgbImage picture = {{view.shape.width, view.shape.height}, std::vector<uint8_t>(3 * numbers.size())};
  for (size_t channel = 0; channel < 3; ++channel) {
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = values[i * bands + (bands < 3 ? 0 : channel)];
    const auto [black, white] = BlackAndWhite(numbers);
    for (size_t i = 0; i < numbers.size() && black < white; ++i) {
      const double share = (numbers[i] - black) / (white - black);
      picture.pixels[3 * i + channel] = share > 0 ? std::lround(255 * std::min(share, 1.0)) : 0;
    }
  }
  return picture;
}

}  // namespace seekless::tools
