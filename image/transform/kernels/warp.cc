#include "image/transform/kernels/warp.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace seekless::image {
namespace {

// Steps along each row in 16.16 fixed point, which decides ties as Pillow does.
void WarpNearest(const Planes in, const Affine& map, const WarpStyle style, const Planes out) {
  const auto fixed = [](double value) { return static_cast<int64_t>(std::floor(value * 65536 + 0.5)); };
  const int64_t step_x = fixed(map.xx);
  const int64_t step_y = fixed(map.yx);
  for (int y = 0; y < out.height; ++y) {
    int64_t from_x = fixed(map.SourceX(0, 0)) + y * fixed(map.xy);
    int64_t from_y = fixed(map.SourceY(0, 0)) + y * fixed(map.yy);
    for (int c = 0; c < out.channels; ++c) std::memset(out.Row(c, y), style.fill[c], out.width);
    uint8_t* to = out.Row(0, y);
    for (int x = 0; x < out.width; ++x, from_x += step_x, from_y += step_y) {
      const int64_t column = from_x >> 16;
      const int64_t row = from_y >> 16;
      if (column < 0 || column >= in.width || row < 0 || row >= in.height) continue;
      const uint8_t* from = in.data + row * in.row_stride + column;
      to[x] = from[0];
      if (out.channels == 1) continue;
      to[x + out.plane_stride] = from[in.plane_stride];
      to[x + 2 * out.plane_stride] = from[2 * in.plane_stride];
    }
  }
}

// Adds up the steps in floating point, which decides ties in another way.
void WarpNearestInFloats(const Planes in, const Affine& map, const WarpStyle style, const Planes out) {
  double row_x = map.x0 + map.xy * 0.5 + map.xx * 0.5;
  double row_y = map.y0 + map.yy * 0.5 + map.yx * 0.5;
  for (int y = 0; y < out.height; ++y, row_x += map.xy, row_y += map.yy) {
    double from_x = row_x;
    double from_y = row_y;
    for (int x = 0; x < out.width; ++x, from_x += map.xx, from_y += map.yx) {
      const bool inside = from_x >= 0 && from_x < in.width && from_y >= 0 && from_y < in.height;
      for (int c = 0; c < out.channels; ++c) {
        out.Row(c, y)[x] = inside ? in.Row(c, static_cast<int>(from_y))[static_cast<int>(from_x)] : style.fill[c];
      }
    }
  }
}

// Pillow does not use fixed point for a map that only scales, or one that reaches too far for it.
bool StepsInFixedPoint(const Affine& map, Size out) {
  if (map.xy == 0 && map.yx == 0) return map.xx == 1 && map.yy == 1;
  for (const int x : {0, out.width}) {
    for (const int y : {0, out.height}) {
      if (std::abs(x * map.xx + y * map.xy + map.x0) >= 32768) return false;
      if (std::abs(x * map.yx + y * map.yy + map.y0) >= 32768) return false;
    }
  }
  return true;
}

// A copy of `in` with kWarpBorder pixels around it.
Planes WithWarpBorder(const Planes& in, PlaneBuffer& buffer) {
  const Planes copy = buffer.Reset(in.channels, {in.width + 2 * kWarpBorder, in.height + 2 * kWarpBorder})
                          .Crop({kWarpBorder, kWarpBorder, kWarpBorder + in.width, kWarpBorder + in.height});
  for (int c = 0; c < in.channels; ++c) {
    for (int y = -kWarpBorder; y < in.height + kWarpBorder; ++y) {
      const uint8_t* from = in.Row(c, std::clamp(y, 0, in.height - 1));
      uint8_t* to = copy.Row(c, y);
      std::memset(to - kWarpBorder, from[0], kWarpBorder);
      std::memcpy(to, from, in.width);
      std::memset(to + in.width, from[in.width - 1], kWarpBorder);
    }
  }
  return copy;
}

}  // namespace

void Warp(const Planes& in, const Affine& map, const WarpStyle& style, PlaneBuffer& scratch, const Planes& out) {
  if (IsNearest(style.filter)) {
    (StepsInFixedPoint(map, out.size()) ? WarpNearest : WarpNearestInFloats)(in, map, style, out);
    return;
  }
  const Planes bordered = WithWarpBorder(in, scratch);
  for (int y = 0; y < out.height; ++y) {
    const auto outside = [&](int x) {
      const double from_x = map.SourceX(x, y);
      const double from_y = map.SourceY(x, y);
      return from_x < 0 || from_x >= in.width || from_y < 0 || from_y >= in.height;
    };
    int first = 0;
    int last = out.width;
    while (first < last && outside(first)) ++first;
    while (first < last && outside(last - 1)) --last;
    InterpolateRow(bordered, map, style.filter, y, first, last, out);
    for (int c = 0; c < out.channels; ++c) {
      std::memset(out.Row(c, y), style.fill[c], first);
      std::memset(out.Row(c, y) + last, style.fill[c], out.width - last);
    }
  }
}

}  // namespace seekless::image
