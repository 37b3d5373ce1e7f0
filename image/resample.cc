#include "image/resample.h"

#include <algorithm>

#include "image/resize/weights.h"

namespace seekless::image {
namespace {

Axis HorizontalAxis(const Resampling& r) {
  return {r.source.width(), r.scaled.width, r.window.left, r.window.right, r.filter};
}

Axis VerticalAxis(const Resampling& r) {
  return {r.source.height(), r.scaled.height, r.window.top, r.window.bottom, r.filter};
}

uint8_t WeightedSum(const AxisWeights& axis, int output, const uint8_t* first, ptrdiff_t stride) {
  int32_t sum = 1 << (kWeightBits - 1);
  for (int tap = 0; tap < axis.taps(output).count; ++tap) sum += first[tap * stride] * axis.weights(output)[tap];
  return std::clamp(sum >> kWeightBits, 0, 255);
}

}  // namespace

Box NeededRegion(const Resampling& resampling) {
  const Taps columns = Reach(HorizontalAxis(resampling));
  const Taps rows = Reach(VerticalAxis(resampling));
  const Box& source = resampling.source;
  return {source.left + columns.first, source.top + rows.first, source.left + columns.end(), source.top + rows.end()};
}

struct Resampler::Scratch {
  AxisWeights columns;
  AxisWeights rows;
  PlaneBuffer narrowed;
};

Resampler::Resampler() : scratch_(std::make_unique<Scratch>()) {}
Resampler::~Resampler() = default;

void Resampler::Run(const Planes& in, const Box& region, const Resampling& resampling, const Planes& out) {
  auto& [columns, rows, buffer] = *scratch_;
  columns.Compute(HorizontalAxis(resampling));
  rows.Compute(VerticalAxis(resampling));
  const Planes narrowed = buffer.Reset(1, {out.width, in.height});
  const int left = resampling.source.left - region.left;
  const int top = resampling.source.top - region.top;
  for (int channel = 0; channel < in.channels; ++channel) {
    for (int y = 0; y < in.height; ++y) {
      for (int x = 0; x < out.width; ++x) {
        narrowed.Row(0, y)[resampling.flip ? out.width - 1 - x : x] =
            WeightedSum(columns, x, in.Row(channel, y) + (left + columns.taps(x).first), 1);
      }
    }
    for (int y = 0; y < out.height; ++y) {
      for (int x = 0; x < out.width; ++x) {
        out.Row(channel, y)[x] = WeightedSum(rows, y, narrowed.Row(0, top + rows.taps(y).first) + x, out.width);
      }
    }
  }
}

}  // namespace seekless::image
