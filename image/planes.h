// The working form of an image: 8-bit channels, each in a plane of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "seekless/types.h"

namespace seekless::image {

constexpr int DivideRoundingUp(int value, int divisor) { return (value + divisor - 1) / divisor; }

inline int64_t PixelsOf(Size size) { return int64_t{size.width} * size.height; }

inline Box WholeOf(Size size) { return {0, 0, size.width, size.height}; }

// The cells of a grid that `box` touches.
inline Box CellsUnder(const Box& box, Size cell) {
  return {box.left / cell.width, box.top / cell.height, DivideRoundingUp(box.right, cell.width),
          DivideRoundingUp(box.bottom, cell.height)};
}

// A view of pixels that someone else owns. Sample (c, y, x) is at data[c * plane_stride + y * row_stride + x].
struct Planes {
  uint8_t* data = nullptr;
  int channels = 0;  // 1 or 3; or 2, for the low and the high bytes of a mask
  int width = 0;
  int height = 0;
  ptrdiff_t row_stride = 0;
  ptrdiff_t plane_stride = 0;

  // A C x H x W array without gaps.
  static Planes Dense(uint8_t* data, int channels, Size size) {
    return {data, channels, size.width, size.height, size.width, static_cast<ptrdiff_t>(size.width) * size.height};
  }

  Size size() const { return {width, height}; }
  uint8_t* Row(int channel, int y) const { return data + channel * plane_stride + y * row_stride; }
  Planes Crop(const Box& box) const {
    return {Row(0, box.top) + box.left, channels, box.width(), box.height(), row_stride, plane_stride};
  }
};

// Memory for Planes. It only grows, so a thread that reuses it stops allocating.
class PlaneBuffer {
 public:
  // Readable bytes before and after the pixels. A kernel may load this far beyond an input that lives in a PlaneBuffer.
  // No kernel stores outside its output's pixels, since a batch's neighbouring image belongs to another thread.
  static constexpr size_t kSlackBytes = 128;

  // Returns dense planes with unspecified contents. Earlier views become invalid.
  Planes Reset(int channels, Size size) {
    const size_t bytes = static_cast<size_t>(channels) * size.width * size.height + 2 * kSlackBytes;
    if (bytes > bytes_.size()) Grow(bytes);
    return Planes::Dense(bytes_.data() + kSlackBytes, channels, size);
  }

 private:
  void Grow(size_t bytes);

  std::vector<uint8_t> bytes_;
};

}  // namespace seekless::image
