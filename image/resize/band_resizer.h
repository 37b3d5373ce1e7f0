// Resizes bands of any type with antialiasing, as torchvision's v2 resizes a tensor.
#pragma once

#include <vector>

#include "image/bands.h"
#include "image/resize/weights.h"

namespace seekless::image {

// Keeps scratch memory between calls. Use one for each thread.
class BandResizer {
 public:
  // `out` has the bands and the type of `in`. The filter is bilinear, bicubic or Lanczos. Whole numbers are rounded,
  // and held within their type's range.
  void Run(const Bands& in, Interpolation filter, const Bands& out);

  // The scratch memory that Run takes.
  static uint64_t BytesToRun(Size in, Size out) { return sizeof(float) * PixelsOf({out.width, in.height}); }

 private:
  struct Weights {
    void Compute(int in_size, int out_size, Interpolation filter);

    std::vector<Taps> taps;  // for each output
    std::vector<float> values;
    size_t stride = 0;
  };

  template <typename Number>
  void RunBand(const Bands& in, int band, const Bands& out);

  Weights across_;
  Weights down_;
  std::vector<float> narrowed_;  // one band, resized across
  std::vector<float> row_;
};

}  // namespace seekless::image
