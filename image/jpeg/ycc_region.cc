#include "image/jpeg/ycc_region.h"

#include <algorithm>

#include "image/jpeg/color.h"

namespace seekless::image {
namespace {

constexpr int kStripRows = 4;

// The cells of a grid that `box` touches.
Box CellsUnder(const Box& box, Size cell) {
  return {box.left / cell.width, box.top / cell.height, DivideRoundingUp(box.right, cell.width),
          DivideRoundingUp(box.bottom, cell.height)};
}

}  // namespace

void YccRegion::Reset(const Frame& frame, const Box& box) {
  is_grey_ = frame.components == 1;
  box_ = box;
  next_row_ = box.top;
  ResetComponent(0, box);
  mcus_ = blocks(0);
  if (is_grey_) return;

  subsampling_ = frame.subsampling();
  chroma_size_ = CellsUnder({0, 0, frame.size.width, frame.size.height}, subsampling_).size();
  // libjpeg repeats samples where it would blend them, if halving leaves no more than two in a row.
  const bool repeats = subsampling_.width == 2 && chroma_size_.width <= 2;
  chroma_reach_ = repeats ? Size{0, 0} : Size{subsampling_.width - 1, subsampling_.height - 1};
  const Box reached{std::max(box.left - chroma_reach_.width, 0), std::max(box.top - chroma_reach_.height, 0),
                    std::min(box.right + chroma_reach_.width, frame.size.width),
                    std::min(box.bottom + chroma_reach_.height, frame.size.height)};
  for (int c = 1; c < frame.components; ++c) ResetComponent(c, CellsUnder(reached, subsampling_));
  mcus_ = blocks(1);
}

void YccRegion::ResetComponent(int component, const Box& samples) {
  Samples& own = components_[component];
  own.blocks = CellsUnder(samples, {kBlockSide, kBlockSide});
  // The spare block, and one more to end in the sample that is left of the next row.
  own.plane = own.buffer.Reset(1, {(own.blocks.width() + 2) * kBlockSide, own.blocks.height() * kBlockSide});
}

// Beyond the image, libjpeg blends with the last real sample and not with what fills the rest of the block.
void YccRegion::RepeatChromaEdges() {
  const Box& chroma = blocks(1);
  const int last = chroma_size_.width - 1;
  for (int c = 1; c < kMaxComponents; ++c) {
    for (int y = chroma.top * kBlockSide; y < chroma.bottom * kBlockSide; ++y) {
      if (chroma.left == 0) *Sample(c, -1, y) = *Sample(c, 0, y);
      if (last < chroma.right * kBlockSide) *Sample(c, last + 1, y) = *Sample(c, last, y);
    }
  }
}

Planes YccRegion::NextStrip() {
  const int top = next_row_;
  if (top == box_.bottom) return {};
  if (is_grey_) {
    next_row_ = box_.bottom;
    return {Sample(0, box_.left, top), 1, box_.width(), box_.height(), stride(0), 0};
  }
  if (top == box_.top && chroma_reach_.width != 0) RepeatChromaEdges();
  next_row_ = std::min(top + kStripRows, box_.bottom);
  const int left = box_.left - box_.left % subsampling_.width;
  const Planes rgb =
      strip_.Reset(3, {DivideRoundingUp(box_.right - left, kColorPixels) * kColorPixels, next_row_ - top});
  for (int y = top; y < next_row_; ++y) ConvertRow(left, y, rgb, y - top);
  return rgb.Crop({box_.left - left, 0, box_.right - left, rgb.height});
}

void YccRegion::ConvertRow(int left, int y, const Planes& rgb, int rgb_y) const {
  const bool is_lower = y % 2 == 1;
  const int x = left >> (subsampling_.width - 1);
  const int nearer = y >> (subsampling_.height - 1);
  const int farther = std::clamp(nearer + (is_lower ? 1 : -1) * chroma_reach_.height, 0, chroma_size_.height - 1);
  ConvertToRgb({.luma = Sample(0, left, y),
                .blue = {Sample(1, x, nearer), Sample(1, x, farther)},
                .red = {Sample(2, x, nearer), Sample(2, x, farther)},
                .subsampling = subsampling_,
                .is_lower = is_lower,
                .blends_across = chroma_reach_.width != 0},
               rgb, rgb_y);
}

}  // namespace seekless::image
