// The luma and chroma samples under a box of a JPEG, and their conversion to pixels.
#pragma once

#include <array>
#include <cstdint>

#include "image/jpeg/frame.h"
#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// Keeps its memory between uses.
class YccRegion {
 public:
  // Makes room for the blocks that the pixels of `box`, in the reduced image, depend on.
  void Reset(const Frame& frame, const Box& box, int reduction);

  // The blocks that are needed, counted in that component's blocks.
  const Box& blocks(int component) const { return components_[component].blocks; }
  // How many samples a block becomes, across and down.
  int block_side(int component) const { return components_[component].block_side; }
  // The MCUs that hold them.
  const Box& mcus() const { return mcus_; }

  // Coordinates are those of the whole component. There is room for a spare block to the right of the needed ones.
  uint8_t* Sample(int component, int x, int y) const {
    const Samples& samples = components_[component];
    return samples.plane.Row(0, y - samples.top) + (x - samples.left);
  }
  ptrdiff_t stride(int component) const { return components_[component].plane.row_stride; }

  // Once the blocks are written, returns the box's pixels a few rows at a time, so that they stay in the cache, and
  // then an empty strip. A strip has one plane for a grey JPEG, lives in a PlaneBuffer, and lasts until the next call.
  Planes NextStrip();

 private:
  struct Samples {
    Box blocks;
    int block_side = kBlockSide;
    int left = 0;  // of the plane, in samples
    int top = 0;
    Planes plane;
    PlaneBuffer buffer;
  };

  void ResetComponent(int component, const Box& samples, int block_side);
  void RepeatChromaEdges();
  void ConvertRow(int left, int y, const Planes& rgb, int rgb_y) const;

  std::array<Samples, kMaxComponents> components_;
  bool is_grey_ = false;
  Size subsampling_;
  Size chroma_size_;
  Size chroma_reach_;  // 1 along an axis where a pixel blends two chroma samples, else 0
  Box box_;
  Box mcus_;
  int next_row_ = 0;
  PlaneBuffer strip_;
};

}  // namespace seekless::image
