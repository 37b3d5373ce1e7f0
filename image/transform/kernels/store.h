// Converts pixels to a batch's type and layout in one pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "image/transform/kernels/values.h"

namespace seekless::image {

// A dense C x H x W or H x W x C array.
struct Destination {
  std::byte* data = nullptr;
  DataType dtype = DataType::kUint8;
  bool channels_last = false;
  bool is_read_soon = false;  // by the same core, so that it should stay in the cache
};

// Consecutive pixels in planes, each readable up to a whole number of vectors.
template <typename T>
struct PixelRun {
  const T* data;
  ptrdiff_t plane_stride;
  int channels;
  size_t count;
};

// Where a run goes. Nothing outside it is written.
struct RunPlace {
  Destination image;
  size_t image_pixels;
  size_t first_pixel;
};

void StoreLevels(const PixelRun<uint8_t>& run, const ValueMap& values, const RunPlace& place);

// The destination is floating-point.
void StoreFloats(const PixelRun<float>& run, const ValueMap& values, const RunPlace& place);

void CopyAroundCache(std::span<const uint8_t> bytes, uint8_t* out);

}  // namespace seekless::image
