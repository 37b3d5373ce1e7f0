// Decodes the blocks of a progressive JPEG that lie under a box. Such a file has no entry points, so each scan is read
// from its start, but only as far down as the box reaches.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/jpeg/frame.h"
#include "image/jpeg/progressive_scans.h"
#include "image/jpeg/ycc_region.h"
#include "seekless/types.h"

namespace seekless::image {

// Keeps scratch memory between calls. Use one for each thread.
class ProgressiveDecoder {
 public:
  // `box` is inside an image of `size` and not empty. The result lasts until the next call. It is null if the file has
  // another size, ParseProgressiveFrame declines it, or libjpeg might refuse it or give other pixels.
  YccRegion* Decode(std::span<const uint8_t> file, Size size, const Box& box);

 private:
  void ClearCoefficients(const Frame& frame);
  bool Transform(const Frame& frame);

  std::vector<Scan> scans_;
  FrameCoefficients coefficients_;
  std::vector<int16_t> bands_;
  std::vector<uint8_t> unstuffed_;
  YccRegion region_;
};

}  // namespace seekless::image
