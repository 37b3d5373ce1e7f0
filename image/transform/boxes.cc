// Crops, resizes and flips are computed in float32, as torchvision's are, so that the same boxes pass a threshold.
#include "image/transform/boxes.h"

#include <algorithm>
#include <utility>

namespace seekless::image {
namespace {

void SetSides(LabelledBox& box, float left, float top, float right, float bottom) {
  box = {left, top, right, bottom, box.label, box.is_crowd};
}

void Shift(LabelledBox& box, float x, float y) {
  SetSides(box, box.left + x, box.top + y, box.right + x, box.bottom + y);
}

void ClampTo(LabelledBox& box, Size size) {
  for (float* x : {&box.left, &box.right}) *x = std::clamp<float>(*x, 0, size.width);
  for (float* y : {&box.top, &box.bottom}) *y = std::clamp<float>(*y, 0, size.height);
}

// Where a point of the input shows in the output. The terms are the adjugate of the map's matrix.
Point ShownAt(const Perspective& map, Point p) {
  const Affine& n = map.numerator;
  const double x = (n.yy - n.y0 * map.wy) * p.x + (n.x0 * map.wy - n.xy) * p.y + n.xy * n.y0 - n.x0 * n.yy;
  const double y = (n.y0 * map.wx - n.yx) * p.x + (n.xx - n.x0 * map.wx) * p.y + n.x0 * n.yx - n.xx * n.y0;
  const double w =
      (n.yx * map.wy - n.yy * map.wx) * p.x + (n.xy * map.wx - n.xx * map.wy) * p.y + n.xx * n.yy - n.xy * n.yx;
  return {x / w, y / w};
}

// Each of these returns whether the box stays.
struct BoxMover {
  LabelledBox& box;
  Size input;

  bool operator()(const CropMove& crop) const {
    Shift(box, -crop.box.left, -crop.box.top);
    ClampTo(box, crop.box.size());
    return true;
  }

  bool operator()(const ResizeMove& resize) const {
    const auto x = static_cast<float>(1.0 * resize.size.width / input.width);
    const auto y = static_cast<float>(1.0 * resize.size.height / input.height);
    SetSides(box, box.left * x, box.top * y, box.right * x, box.bottom * y);
    return true;
  }

  bool operator()(const FlipMove& flip) const {
    if (flip.is_vertical) {
      SetSides(box, box.left, input.height - box.bottom, box.right, input.height - box.top);
    } else {
      SetSides(box, input.width - box.right, box.top, input.width - box.left, box.bottom);
    }
    return true;
  }

  bool operator()(const WarpMove& warp) const {
    const auto shown_at = [&](Point p) { return ShownAt(warp.map, p); };
    const Bounds bounds = BoundsUnder(shown_at, {box.left, box.top, box.right, box.bottom});
    // In an expanded image, torchvision counts from the turned image's own edges, up to a pixel inside the new ones.
    const bool expands = warp.kind == WarpMove::Kind::kExpandingAffine;
    const Bounds from = expands ? BoundsUnder(shown_at, {0, 0, 1.0 * input.width, 1.0 * input.height}) : Bounds{};
    SetSides(box, bounds.left - from.left, bounds.top - from.top, bounds.right - from.left, bounds.bottom - from.top);
    ClampTo(box, warp.size);
    return true;
  }

  bool operator()(const ShiftBoxes& shift) const {
    Shift(box, shift.x, shift.y);
    return true;
  }

  bool operator()(const ClampBoxes& /*clamp*/) const {
    ClampTo(box, input);
    return true;
  }

  bool operator()(const ZeroBoxesCenteredOutside& rule) const {
    if (!IsCenteredInside(box, rule.box)) SetSides(box, 0, 0, 0, 0);
    return true;
  }

  bool operator()(const DropUnfitBoxes& rule) const {
    const float width = box.right - box.left;
    const float height = box.bottom - box.top;
    return width >= rule.min_side && height >= rule.min_side && width * height >= rule.min_area && box.left >= 0 &&
           box.top >= 0 && box.right <= input.width && box.bottom <= input.height;
  }
};

}  // namespace

void MoveBoxes(const Geometry& geometry, std::vector<LabelledBox>& boxes) {
  for (const Move& move : geometry.moves()) {
    size_t kept = 0;
    for (LabelledBox& box : boxes) {
      if (std::visit(BoxMover{box, move.input}, move.what)) boxes[kept++] = box;
    }
    boxes.resize(kept);
  }
}

bool IsCenteredInside(const LabelledBox& box, const Box& area) {
  const float x = 0.5f * (box.left + box.right);
  const float y = 0.5f * (box.top + box.bottom);
  return area.left < x && x < area.right && area.top < y && y < area.bottom;
}

}  // namespace seekless::image
