// Small value types that the rest of the API shares.
#pragma once

#include <cstddef>
#include <cstdint>

namespace seekless {

struct Size {
  int width = 0;
  int height = 0;

  friend bool operator==(const Size&, const Size&) = default;
};

// The pixels with left <= x < right and top <= y < bottom, as in Pillow's crop.
struct Box {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  int width() const { return right - left; }
  int height() const { return bottom - top; }
  Size size() const { return {width(), height()}; }

  friend bool operator==(const Box&, const Box&) = default;
};

// A place in an image, in pixels from its top left corner.
struct Point {
  double x = 0;
  double y = 0;
};

// The shape of one image in a batch.
struct Shape {
  int channels = 0;
  int height = 0;
  int width = 0;

  size_t elements() const { return static_cast<size_t>(channels) * height * width; }

  friend bool operator==(const Shape&, const Shape&) = default;
};

enum class DataType { kUint8, kFloat32, kFloat16, kBfloat16 };

constexpr size_t ElementBytes(DataType type) {
  return type == DataType::kUint8 ? 1 : type == DataType::kFloat32 ? 4 : 2;
}

// Pillow's filters. Lanczos, box and Hamming are for resizing only. The two kinds of nearest differ only in how they
// resize a mask.
enum class Interpolation { kNearest, kBilinear, kBicubic, kLanczos, kNearestExact, kBox, kHamming };

// The last steps of a transform, left for a GPU: value = (byte / 255 - mean[channel]) / std[channel].
struct Normalization {
  float mean[3] = {0, 0, 0};
  float std[3] = {1, 1, 1};
  DataType dtype = DataType::kFloat32;
};

}  // namespace seekless
