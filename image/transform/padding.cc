#include "image/transform/padding.h"

#include <algorithm>
#include <cstring>

namespace seekless::image {
namespace {

using transforms::PaddingMode;

void PadTo(Canvas& canvas, const Box& box, PaddingMode mode, const Color& fill) {
  const Planes in = canvas.Pixels();
  const Planes out = canvas.Replace(in.channels, box.size());
  const bool constant = mode == PaddingMode::kConstant;
  // The columns of `out` that lie inside the image.
  const int first = std::clamp(-box.left, 0, out.width);
  const int last = std::clamp(in.width - box.left, first, out.width);
  for (int c = 0; c < out.channels; ++c) {
    for (int y = 0; y < out.height; ++y) {
      uint8_t* to = out.Row(c, y);
      if (constant && (box.top + y < 0 || box.top + y >= in.height)) {
        std::memset(to, fill[c], out.width);
        continue;
      }
      const uint8_t* from = in.Row(c, RepeatedPosition(box.top + y, in.height, mode));
      const auto beyond = [&](int x) {
        return constant ? fill[c] : from[RepeatedPosition(box.left + x, in.width, mode)];
      };
      for (int x = 0; x < first; ++x) to[x] = beyond(x);
      if (first < last) std::memcpy(to + first, from + (box.left + first), last - first);
      for (int x = last; x < out.width; ++x) to[x] = beyond(x);
    }
  }
}

}  // namespace

int RepeatedPosition(int position, int length, PaddingMode mode) {
  if (position >= 0 && position < length) return position;
  if (mode == PaddingMode::kEdge || length == 1) return std::clamp(position, 0, length - 1);
  const int edge_repeats = mode == PaddingMode::kSymmetric ? 1 : 0;
  const int period = 2 * (length - 1 + edge_repeats);
  const int phase = (position % period + period) % period;
  return phase < length ? phase : period - edge_repeats - phase;
}

void CropPadded(Canvas& canvas, const Box& box, PaddingMode mode, const Color& fill) {
  // An axis that needs no padding is cropped first, so that the pixels which it leaves out are never made.
  const Size size = canvas.size();
  const bool fits_across = box.left >= 0 && box.right <= size.width;
  const bool fits_down = box.top >= 0 && box.bottom <= size.height;
  const Box kept = {fits_across ? box.left : 0, fits_down ? box.top : 0, fits_across ? box.right : size.width,
                    fits_down ? box.bottom : size.height};
  canvas.Crop(kept);
  if (fits_across && fits_down) return;
  PadTo(canvas, {box.left - kept.left, box.top - kept.top, box.right - kept.left, box.bottom - kept.top}, mode, fill);
}

}  // namespace seekless::image
