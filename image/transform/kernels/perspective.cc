#include "image/transform/kernels/perspective.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace seekless::image {
namespace {

bool HasThreeInLine(const std::array<Point, 4>& points) {
  for (size_t i = 0; i < points.size(); ++i) {
    const Point a = points[i];
    const Point b = points[(i + 1) % 4];
    const Point c = points[(i + 2) % 4];
    if ((b.x - a.x) * (c.y - a.y) == (b.y - a.y) * (c.x - a.x)) return true;
  }
  return false;
}

constexpr int kUnknowns = 8;
using Equations = std::array<std::array<double, kUnknowns + 1>, kUnknowns>;  // the right-hand side comes last

// Gauss-Jordan elimination, which leaves the solution in the last column.
bool Solve(Equations& rows) {
  for (int k = 0; k < kUnknowns; ++k) {
    const auto is_smaller = [k](const auto& a, const auto& b) { return std::abs(a[k]) < std::abs(b[k]); };
    std::swap(rows[k], *std::max_element(rows.begin() + k, rows.end(), is_smaller));
    const double pivot = rows[k][k];
    if (std::abs(pivot) < 1e-9) return false;
    for (double& value : rows[k]) value /= pivot;
    for (int i = 0; i < kUnknowns; ++i) {
      const double factor = rows[i][k];
      for (int j = k; j <= kUnknowns && i != k; ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  return true;
}

// The value `t` of the way between the middle two. The order of the operations is Pillow's, since levels are truncated.
double Between(const std::array<double, 2>& v, double t) { return v[0] + (v[1] - v[0]) * t; }

double Between(const std::array<double, 4>& v, double t) {
  const double slope = v[2] - v[0];
  const double bend = 2 * (v[0] - v[1]) + v[2] - v[3];
  const double twist = v[1] - v[0] - v[2] + v[3];
  return v[1] + t * (slope + t * (bend + t * twist));
}

template <int kTaps>
void InterpolatePixel(const Planes& in, Point from, uint8_t* to, ptrdiff_t plane_stride) {
  // Adding 1 first makes the conversion round down, without a call to floor.
  const int column = static_cast<int>(from.x + 0.5) - 1;  // NOLINT(bugprone-incorrect-roundings)
  const int row = static_cast<int>(from.y + 0.5) - 1;     // NOLINT(bugprone-incorrect-roundings)
  const double across = from.x - 0.5 - column;
  const double down = from.y - 0.5 - row;
  std::array<int, kTaps> columns;
  std::array<int, kTaps> rows;
  for (int i = 0; i < kTaps; ++i) {
    columns[i] = std::clamp(column + i + 1 - kTaps / 2, 0, in.width - 1);
    rows[i] = std::clamp(row + i + 1 - kTaps / 2, 0, in.height - 1);
  }
  for (int c = 0; c < in.channels; ++c) {
    std::array<double, kTaps> by_row;
    for (int j = 0; j < kTaps; ++j) {
      std::array<double, kTaps> levels;
      for (int i = 0; i < kTaps; ++i) levels[i] = in.Row(c, rows[j])[columns[i]];
      by_row[j] = Between(levels, across);
    }
    to[c * plane_stride] = static_cast<uint8_t>(std::clamp(static_cast<int>(Between(by_row, down)), 0, 255));
  }
}

// The arguments are copies, which stores of bytes cannot alias.
void WarpRowInPerspective(const Planes in, const Perspective map, const WarpStyle style, const Planes out, int y) {
  uint8_t* to = out.Row(0, y);
  for (int x = 0; x < out.width; ++x, ++to) {
    const Point from = map({x + 0.5, y + 0.5});
    if (!(from.x >= 0 && from.x < in.width && from.y >= 0 && from.y < in.height)) {
      for (int c = 0; c < out.channels; ++c) to[c * out.plane_stride] = style.fill[c];
    } else if (IsNearest(style.filter)) {
      for (int c = 0; c < out.channels; ++c) {
        to[c * out.plane_stride] = in.Row(c, static_cast<int>(from.y))[static_cast<int>(from.x)];
      }
    } else if (style.filter == Interpolation::kBilinear) {
      InterpolatePixel<2>(in, from, to, out.plane_stride);
    } else {
      InterpolatePixel<4>(in, from, to, out.plane_stride);
    }
  }
}

}  // namespace

std::optional<Perspective> PerspectiveBetween(const std::array<Point, 4>& output, const std::array<Point, 4>& input) {
  if (HasThreeInLine(output) || HasThreeInLine(input)) return std::nullopt;
  Equations rows;
  for (size_t i = 0; i < output.size(); ++i) {
    const Point p = output[i];
    const Point q = input[i];
    rows[2 * i] = {p.x, p.y, 1, 0, 0, 0, -q.x * p.x, -q.x * p.y, q.x};
    rows[2 * i + 1] = {0, 0, 0, p.x, p.y, 1, -q.y * p.x, -q.y * p.y, q.y};
  }
  if (!Solve(rows)) return std::nullopt;
  const auto term = [&](int i) -> double { return static_cast<float>(rows[i][kUnknowns]); };
  return Perspective{{term(0), term(1), term(2), term(3), term(4), term(5)}, term(6), term(7)};
}

void WarpInPerspective(const Planes& in, const Perspective& map, const WarpStyle& style, const Planes& out) {
  for (int y = 0; y < out.height; ++y) WarpRowInPerspective(in, map, style, out, y);
}

}  // namespace seekless::image
