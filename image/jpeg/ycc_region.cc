#include "image/jpeg/ycc_region.h"

#include <algorithm>

#include "image/jpeg/color.h"

namespace seekless::image {
namespace {

constexpr int kStripRows = 4;

}  // namespace

void YccRegion::Reset(const Frame& frame, const Box& box, int reduction) {
  is_grey_ = frame.components == 1;
  box_ = box;
  next_row_ = box.top;
  const int luma_side = kBlockSide / reduction;
  ResetComponent(0, box, luma_side);
  mcus_ = blocks(0);
  if (is_grey_) return;

  // Where both axes are subsampled, libjpeg reduces chroma half as much, in place of upsampling it.
  const bool spares_chroma = reduction > 1 && frame.subsampling() == Size{2, 2};
  const int chroma_side = spares_chroma ? 2 * luma_side : luma_side;
  subsampling_ = spares_chroma ? Size{1, 1} : frame.subsampling();
  const Size size = ReducedSize(frame.size, reduction);
  chroma_size_ = CellsUnder(WholeOf(size), subsampling_).size();
  // libjpeg repeats chroma samples instead of blending them if a block is one sample, or a subsampled row at most two.
  const bool repeats = luma_side == 1 || (subsampling_.width == 2 && chroma_size_.width <= 2);
  chroma_reach_ = repeats ? Size{0, 0} : Size{subsampling_.width - 1, subsampling_.height - 1};
  const Box reached{std::max(box.left - chroma_reach_.width, 0), std::max(box.top - chroma_reach_.height, 0),
                    std::min(box.right + chroma_reach_.width, size.width),
                    std::min(box.bottom + chroma_reach_.height, size.height)};
  for (int c = 1; c < frame.components; ++c) ResetComponent(c, CellsUnder(reached, subsampling_), chroma_side);
  mcus_ = blocks(1);
}

void YccRegion::ResetComponent(int component, const Box& samples, int block_side) {
  Samples& own = components_[component];
  own.block_side = block_side;
  own.blocks = CellsUnder(samples, {block_side, block_side});
  own.left = own.blocks.left * block_side;
  own.top = own.blocks.top * block_side;
  // Two blocks too wide: the inverse DCT may overwrite one, and the other ends in the next row's sample at x = -1.
  own.plane = own.buffer.Reset(1, {(own.blocks.width() + 2) * block_side, own.blocks.height() * block_side});
}

// Beyond the image, libjpeg blends with the last real sample and not with what fills the rest of the block.
void YccRegion::RepeatChromaEdges() {
  const Box& chroma = blocks(1);
  const int side = block_side(1);
  const int last = chroma_size_.width - 1;
  for (int c = 1; c < kMaxComponents; ++c) {
    for (int y = chroma.top * side; y < chroma.bottom * side; ++y) {
      if (chroma.left == 0) *Sample(c, -1, y) = *Sample(c, 0, y);
      if (last < chroma.right * side) *Sample(c, last + 1, y) = *Sample(c, last, y);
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
