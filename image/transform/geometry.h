// The crops, resizes, flips and warps that one sample drew, apart from its pixels. moves.h applies them to an image as
// they are drawn, and masks.h and boxes.h apply them again to what belongs to that image.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "image/transform/kernels/perspective.h"
#include "seekless/fields.h"
#include "seekless/transforms.h"

namespace seekless::image {

// What shows where a move reaches beyond its input.
struct Background {
  std::array<uint8_t, 3> color = {};
  int mask = 0;
  std::span<const int> numbers;  // for stored pixels; they belong to the step
};

// Any part of the box may lie outside the input, which is then padded.
struct CropMove {
  Box box;
  transforms::PaddingMode mode = transforms::PaddingMode::kConstant;
  Background background;
};

struct ResizeMove {
  Size size;
  Interpolation filter = Interpolation::kBilinear;
  std::optional<Interpolation> mask_filter;  // where it is another
};

struct FlipMove {
  bool is_vertical = false;
};

struct WarpMove {
  enum class Kind { kAffine, kExpandingAffine, kPerspective };

  Kind kind = Kind::kAffine;
  Perspective map;
  Size size;
  Interpolation filter = Interpolation::kNearest;
  Background background;
};

// These concern boxes alone.
struct ShiftBoxes {
  int x = 0;
  int y = 0;
};
struct ClampBoxes {};
struct ZeroBoxesCenteredOutside {
  Box box;
};
struct DropUnfitBoxes {
  float min_side = 1;
  float min_area = 1;
};

struct Move {
  Size input;
  std::variant<CropMove, ResizeMove, FlipMove, WarpMove, ShiftBoxes, ClampBoxes, ZeroBoxesCenteredOutside,
               DropUnfitBoxes>
      what;
};

// The size of a second image, as a multiple or a fraction of the first one's.
struct Zoom {
  int times = 1;
  int over = 1;

  friend bool operator==(const Zoom&, const Zoom&) = default;
};

// What a sample's draws depend on, beside its key.
struct Layout {
  Size size;                           // of its first image
  int grid = 1;                        // crops and sizes keep to multiples of this, so that smaller images can follow
  std::span<const LabelledBox> boxes;  // for steps that crop around them
};

// Sizes and boxes are in pixels of the sample's first image. Keeps its memory between samples.
class Geometry {
 public:
  void Start(const Layout& layout) {
    layout_ = layout;
    size_ = layout.size;
    moves_.clear();
  }

  const Layout& layout() const { return layout_; }
  std::span<const Move> moves() const { return moves_; }
  // After the moves so far.
  Size size() const { return size_; }

  template <typename What>
  void Add(const What& what, Size result) {
    moves_.push_back({size_, what});
    size_ = result;
  }
  template <typename What>
  void Add(const What& what) {
    Add(what, size_);
  }

  // Rounds down to the grid, but leaves a cell.
  Size OnGrid(Size size) const {
    return {std::max(Floor(size.width), layout_.grid), std::max(Floor(size.height), layout_.grid)};
  }
  // Moves a box up and left, so that its corner is on the grid.
  Box ShiftedToGrid(const Box& box) const {
    return {Floor(box.left), Floor(box.top), Floor(box.left) + box.width(), Floor(box.top) + box.height()};
  }
  // Shrinks it to the grid too. A box inside the image stays inside.
  Box OnGrid(const Box& box) const {
    const Size size = OnGrid(box.size());
    return ShiftedToGrid({box.left, box.top, box.left + size.width, box.top + size.height});
  }

 private:
  int Floor(int value) const { return value - (value % layout_.grid + layout_.grid) % layout_.grid; }

  Layout layout_;
  Size size_;
  std::vector<Move> moves_;
};

}  // namespace seekless::image
