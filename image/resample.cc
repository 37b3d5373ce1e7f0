#include "image/resample.h"

#include <algorithm>

namespace seekless::image {
namespace {

Axis AxisAcross(const Resampling& r) {
  return {r.source.width(), r.scaled.width, r.window.left, r.window.right, r.filter, r.across};
}

Axis AxisDown(const Resampling& r) {
  return {r.source.height(), r.scaled.height, r.window.top, r.window.bottom, r.filter, r.down};
}

Axis UnchangedAxis(int size) { return {size, size, 0, size}; }

}  // namespace

Box NeededRegion(const Resampling& resampling) {
  const Taps columns = Reach(AxisAcross(resampling));
  const Taps rows = Reach(AxisDown(resampling));
  const Box& source = resampling.source;
  return {source.left + columns.first, source.top + rows.first, source.left + columns.end(), source.top + rows.end()};
}

void Resampler::Run(const Planes& in, const Box& region, const Resampling& resampling, const Planes& out) {
  const Box needed = NeededRegion(resampling);
  const Planes pixels = in.Crop(
      {needed.left - region.left, needed.top - region.top, needed.right - region.left, needed.bottom - region.top});
  if (TakesStrips(resampling)) {
    Start(resampling, out);
    Feed(pixels);
    return;
  }
  const Planes shortened = shortened_.Reset(in.channels, {pixels.width, out.height});
  resizer_.Start(UnchangedAxis(pixels.width), AxisDown(resampling), false, shortened);
  Feed(pixels);
  resizer_.Start(AxisAcross(resampling), UnchangedAxis(out.height), resampling.flip, out);
  Feed(shortened);
}

// Strips need the horizontal pass first.
bool Resampler::TakesStrips(const Resampling& resampling) {
  constexpr int64_t kMaxHeightToWidth = 100;
  const Size size = resampling.source.size();
  if (resampling.order == PassOrder::kPillow13) {
    const int lost_width = size.width - resampling.scaled.width;
    const int lost_height = size.height - resampling.scaled.height;
    return lost_height <= std::max(2 * int64_t{lost_width}, int64_t{0}) || lost_width == 0;
  }
  return size.height <= kMaxHeightToWidth * size.width || resampling.scaled.height >= size.height;
}

void Resampler::Start(const Resampling& resampling, const Planes& out) {
  resizer_.Start(AxisAcross(resampling), AxisDown(resampling), resampling.flip, out);
}

}  // namespace seekless::image
