// What decoding an image takes, and the limits on that.
#pragma once

#include <cstdint>

#include "seekless/types.h"

namespace seekless::image {

inline constexpr int64_t kMaxPixels = 180'000'000;
inline constexpr int kMaxJpegSide = 65500;
inline constexpr int kMaxJpegScans = 500;

// What an image's header says that decoding will take.
struct DecodingCost {
  Size size;
  uint64_t bytes = 0;  // at the peak, the result included; tables of a fixed size are left out

  uint64_t pixels() const { return static_cast<uint64_t>(size.width) * size.height; }

  static DecodingCost PerPixel(Size size, uint64_t bytes) { return {size, DecodingCost{size}.pixels() * bytes}; }
};

}  // namespace seekless::image
