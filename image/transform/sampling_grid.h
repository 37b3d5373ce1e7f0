#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "image/transform/geometry.h"

namespace seekless::image {

// torch's grid_sample, on the grid that torchvision makes: positions from -1 to 1, in float32. Its rounding decides the
// pixels whose position falls between two. On some CPUs torch fuses a multiplication, and decides a few the other way.
class SamplingGrid {
 public:
  SamplingGrid(const WarpMove& warp, Size input)
      : input_(input), is_perspective_(warp.kind == WarpMove::Kind::kPerspective) {
    const Affine& map = warp.map.numerator;
    Point offset = {map.x0, map.y0};
    if (!is_perspective_) {  // an affine grid counts from the centres
      origin_ = {warp.size.width / 2.0, warp.size.height / 2.0};
      offset = {map(origin_).x - input.width / 2.0, map(origin_).y - input.height / 2.0};
    }
    across_ = TermsOf({map.xx, map.xy, offset.x}, 0.5f * input.width);
    down_ = TermsOf({map.yx, map.yy, offset.y}, 0.5f * input.height);
    divisor_ = TermsOf({warp.map.wx, warp.map.wy, 1}, 1);
  }

  // The offset of the input's pixel, or -1 outside it.
  ptrdiff_t At(int column, int row) const {
    const auto x = static_cast<float>(column + 0.5 - origin_.x);
    const auto y = static_cast<float>(row + 0.5 - origin_.y);
    float u = Dot(across_, x, y);
    float v = Dot(down_, x, y);
    if (is_perspective_) {
      const float w = Dot(divisor_, x, y);
      u = u / w - 1;
      v = v / w - 1;
    }
    const float from_x = Pixel(u, input_.width);
    const float from_y = Pixel(v, input_.height);
    if (!(from_x >= 0 && from_x < input_.width && from_y >= 0 && from_y < input_.height)) return -1;
    return static_cast<ptrdiff_t>(from_y) * input_.width + static_cast<ptrdiff_t>(from_x);
  }

 private:
  using Terms = std::array<float, 3>;

  static Terms TermsOf(const std::array<double, 3>& terms, float unit) {
    return {static_cast<float>(terms[0]) / unit, static_cast<float>(terms[1]) / unit,
            static_cast<float>(terms[2]) / unit};
  }
  static float Dot(const Terms& terms, float x, float y) { return x * terms[0] + y * terms[1] + terms[2]; }
  static float Pixel(float position, int length) { return std::rint((position + 1) * (0.5f * length) - 0.5f); }

  Size input_;
  bool is_perspective_;
  Point origin_;
  Terms across_;
  Terms down_;
  Terms divisor_;
};

}  // namespace seekless::image
