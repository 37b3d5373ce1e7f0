// The vector kernels against a plain statement of Pillow's resize. tests/python/test_decoding.py checks Pillow itself.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "image/resample.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::testing {
namespace {

double FilterAt(Interpolation filter, double x) {
  x = std::abs(x);
  if (filter == Interpolation::kBilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

// For each output, the fixed-point weight of every input.
std::vector<std::vector<int>> WeightMatrix(int inputs, int outputs, Interpolation filter) {
  constexpr int kOne = 1 << 22;
  const double scale = static_cast<double>(inputs) / outputs;
  std::vector<std::vector<int>> matrix(outputs, std::vector<int>(inputs));
  double nearest = scale / 2;
  for (int out = 0; out < outputs; ++out) {
    if (filter == Interpolation::kNearest) {
      matrix[out][static_cast<int>(nearest)] = kOne;
      nearest += scale;
      continue;
    }
    const auto weight = [&](int in) {
      return FilterAt(filter, (in - (out + 0.5) * scale + 0.5) * (1 / std::max(scale, 1.0)));
    };
    double sum = 0;
    for (int in = 0; in < inputs; ++in) sum += weight(in);
    for (int in = 0; in < inputs; ++in) matrix[out][in] = static_cast<int>(std::lround(weight(in) / sum * kOne));
  }
  return matrix;
}

Pixels ResizeOneAxis(const image::Planes& in, bool across, int outputs, Interpolation filter) {
  const int inputs = across ? in.width : in.height;
  const ptrdiff_t step = across ? 1 : in.row_stride;
  const auto matrix = WeightMatrix(inputs, outputs, filter);
  Pixels pixels(in.channels, across ? Size{outputs, in.height} : Size{in.width, outputs});
  for (int out = 0; out < outputs; ++out) {
    const int* weights = matrix[out].data();
    int begin = 0;
    int end = inputs;
    while (weights[begin] == 0) ++begin;
    while (weights[end - 1] == 0) --end;
    for (int c = 0; c < in.channels; ++c) {
      for (int line = 0; line < (across ? in.height : in.width); ++line) {
        const uint8_t* samples = across ? in.Row(c, line) : in.Row(c, 0) + line;
        int sum = 1 << 21;
        for (int i = begin; i < end; ++i) sum += weights[i] * samples[i * step];
        pixels.planes().Row(c, across ? line : out)[across ? out : line] = std::clamp(sum >> 22, 0, 255);
      }
    }
  }
  return pixels;
}

class ResampleTest : public SimdTargetTest {
 protected:
  void ExpectPlainResult(Size size, const image::Resampling& r) {
    SCOPED_TRACE(::testing::Message() << r.source.width() << " x " << r.source.height() << " to " << r.scaled.width
                                      << " x " << r.scaled.height << ", filter " << static_cast<int>(r.filter));
    const Pixels picture(random_.Below(3) == 0 ? 1 : 3, size);
    PaintRandomPicture(random_, picture.planes());
    const image::Planes source = picture.planes().Crop(r.source);
    const bool across_first = source.height <= 100 * source.width || r.scaled.height >= source.height;
    const auto side = [&](bool across) { return across ? r.scaled.width : r.scaled.height; };
    const Pixels first = ResizeOneAxis(source, across_first, side(across_first), r.filter);
    const Pixels scaled = ResizeOneAxis(first.planes(), !across_first, side(!across_first), r.filter);
    const image::Planes expected = scaled.planes().Crop(r.window);

    // The resampler sees only the needed region, in a buffer of its own.
    const Box region = image::NeededRegion(r);
    ASSERT_TRUE(region.left >= r.source.left && region.top >= r.source.top && region.right <= r.source.right &&
                region.bottom <= r.source.bottom);
    image::PlaneBuffer buffer;
    const image::Planes in = buffer.Reset(source.channels, region.size());
    for (int c = 0; c < in.channels; ++c) {
      for (int y = 0; y < in.height; ++y) std::copy_n(picture.planes().Crop(region).Row(c, y), in.width, in.Row(c, y));
      for (int y = 0; y < expected.height && r.flip; ++y) {
        std::reverse(expected.Row(c, y), expected.Row(c, y) + expected.width);
      }
    }
    const Pixels actual(in.channels, r.window.size());
    resampler_.Run(in, region, r, actual.planes());
    ASSERT_TRUE(SamePixels(actual.planes(), expected));
  }

  void ExpectPlainResult(Size size, Size scaled, Interpolation filter, bool flip) {
    ExpectPlainResult(size,
                      {{0, 0, size.width, size.height}, scaled, {0, 0, scaled.width, scaled.height}, filter, flip});
  }

  internal::Random random_{static_cast<uint64_t>(GetParam())};
  image::Resampler resampler_;
};
SEEKLESS_ON_EACH_SIMD_TARGET(ResampleTest);

TEST_P(ResampleTest, RandomSizesWindowsAndFilters) {
  for (int i = 0; i < 600; ++i) {
    const Size size{Between(random_, 1, 300), Between(random_, 1, 50)};
    ASSERT_NO_FATAL_FAILURE(ExpectPlainResult(size, RandomResampling(random_, size, 100)));
  }
}

TEST_P(ResampleTest, EveryReductionAroundTheLimitOfAWindow) {
  for (int width = 70; width < 230; ++width) {
    ASSERT_NO_FATAL_FAILURE(ExpectPlainResult({width, 3}, {37, 2}, static_cast<Interpolation>(width % 3), width % 2));
  }
}

TEST_P(ResampleTest, ExtremeShapes) {
  for (const auto filter : {Interpolation::kNearest, Interpolation::kBilinear, Interpolation::kBicubic}) {
    ExpectPlainResult({5000, 2}, {3, 3}, filter, true);
    ExpectPlainResult({3, 2000}, {5, 7}, filter, true);
    ExpectPlainResult({1, 1}, {70, 70}, filter, false);
  }
}

TEST_P(ResampleTest, KeptWeightsFollowTheFlipAndTheFilter) {
  for (const auto filter : {Interpolation::kBilinear, Interpolation::kBicubic}) {
    for (const bool flip : {false, false, true, true}) ExpectPlainResult({90, 20}, {64, 16}, filter, flip);
  }
}

}  // namespace
}  // namespace seekless::testing
