// Cropping, resizing and flipping in one step, with Pillow's antialiased filters.
#pragma once

#include <atomic>

#include "image/planes.h"
#include "image/resize/strip_resizer.h"
#include "image/resize/weights.h"
#include "seekless/types.h"

namespace seekless::image {

// Each pass of a resize rounds, so their order shows in the pixels. Pillow shrinks vertically first only for a very
// tall image, but from its version 13 on wherever the height loses more than twice as many pixels as the width.
enum class PassOrder { kPillow12, kPillow13 };

// The order that transforms follow in this process. Packing keeps to the first, so that a pack's bytes stay the same.
inline std::atomic<PassOrder> transforms_pass_order = PassOrder::kPillow12;

// In Pillow's terms: image.crop(source).resize(scaled, filter).crop(window), then mirrored if `flip`.
// Neither box is empty, `source` lies inside the image and `window` inside `scaled`.
struct Resampling {
  Box source;
  Size scaled;
  Box window;
  Interpolation filter = Interpolation::kBilinear;
  bool flip = false;
  Overhang across;  // of `source`
  Overhang down;
  PassOrder order = PassOrder::kPillow12;
};

// Keeps the pixels of a box as they are.
inline Resampling Unscaled(const Box& box) {
  return {.source = box, .scaled = box.size(), .window = WholeOf(box.size())};
}

// The part of the image that the window's filter taps reach. It lies inside `source`.
Box NeededRegion(const Resampling& resampling);

// Keeps scratch memory between calls. Use one for each thread.
class Resampler {
 public:
  // `in` lives in a PlaneBuffer and holds the part `region` of the image, which covers NeededRegion(resampling).
  // `out` has the window's size and the channels of `in`.
  void Run(const Planes& in, const Box& region, const Resampling& resampling, const Planes& out);

  // The same in steps, for an input that is made a few rows at a time: Start, then Feed all of NeededRegion(resampling)
  // from the top down, in strips that live in a PlaneBuffer. A strip with one plane fills every plane of `out`.
  static bool TakesStrips(const Resampling& resampling);
  void Start(const Resampling& resampling, const Planes& out);
  void Feed(const Planes& strip) { resizer_.Feed(strip); }

 private:
  StripResizer resizer_;
  PlaneBuffer shortened_;
};

}  // namespace seekless::image
