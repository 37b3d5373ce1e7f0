// Small value types that the rest of the API shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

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

// The last two come only with PixelMode::kStored.
enum class DataType { kUint8, kFloat32, kFloat16, kBfloat16, kUint16, kInt16 };

constexpr bool IsFloat(DataType type) {
  return type == DataType::kFloat32 || type == DataType::kFloat16 || type == DataType::kBfloat16;
}

// Returns the name that PyTorch has for the type.
constexpr const char* DataTypeName(DataType type) {
  constexpr const char* kNames[] = {"uint8", "float32", "float16", "bfloat16", "uint16", "int16"};
  return kNames[static_cast<int>(type)];
}

constexpr size_t ElementBytes(DataType type) {
  return type == DataType::kUint8 ? 1 : type == DataType::kFloat32 ? 4 : 2;
}

// Grey of more than 8 bits, signed numbers, floats and bands beyond RGBA are measurements, which 8-bit RGB ruins. Such
// an image is called deep, and is decoded only once one of these has been chosen.
enum class PixelMode {
  kRgb,     // Gives three bands of 8 bits, as for a photograph.
  kStored,  // Gives the file's own bands and type: uint8, uint16, int16 or float32.
};

// What each pixel of an image consists of.
struct PixelType {
  int bands = 3;
  DataType dtype = DataType::kUint8;

  friend bool operator==(const PixelType&, const PixelType&) = default;
};

// Returns words such as "13 bands of uint16".
inline std::string DescribePixels(PixelType type) {
  return std::to_string(type.bands) + (type.bands == 1 ? " band of " : " bands of ") + DataTypeName(type.dtype);
}

// Pillow's filters. Lanczos, box and Hamming are for resizing only. The two kinds of nearest differ only in how they
// resize a mask.
enum class Interpolation { kNearest, kBilinear, kBicubic, kLanczos, kNearestExact, kBox, kHamming };

// The last steps of a transform, when they are left for a GPU to do. Each value is to become (byte / 255 -
// mean[channel]) / std[channel].
struct Normalization {
  float mean[3] = {0, 0, 0};
  float std[3] = {1, 1, 1};
  DataType dtype = DataType::kFloat32;
};

}  // namespace seekless
