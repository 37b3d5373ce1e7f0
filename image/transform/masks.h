// Masks follow an image's geometry as in torchvision's v2, which picks their pixels by torch's rules, not Pillow's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "image/codecs/tiles.h"
#include "image/transform/canvas.h"
#include "image/transform/geometry.h"

namespace seekless::image {

// The position that torch's interpolate picks on an axis that goes from `before` to `after` samples. It works in
// float32.
int NearestBefore(int position, int before, int after, Interpolation filter);

// A stored mask of the first image's size.
struct MaskSource {
  std::span<const uint8_t> tiles;
  int planes = 1;  // the low bytes, and then any high bytes
};

// Keeps scratch memory between calls. Use one for each thread.
class MaskMover {
 public:
  // Writes geometry.size() indices of `out_bytes` each: 1 for uint8, 4 for int32 or 8 for int64. It decodes only the
  // part of the source that they come from.
  void Run(const MaskSource& source, const Geometry& geometry, std::byte* out, int out_bytes, const MemoryClaim& claim);

 private:
  // A warp or the source, and the moves up to the next warp.
  struct Stretch {
    std::span<const Move> moves;
    const Move* warp = nullptr;
    Size input;  // of the warp, or the source's
    Size output;
  };

  void Trace(const Stretch& stretch);
  template <typename Out>
  void Render(const MaskSource& source, const Stretch& stretch, const int32_t* before_warp, Out* out,
              const MemoryClaim& claim);
  template <typename Out, typename Pick>
  void Gather(const Stretch& stretch, const Pick& pick, Out* out) const;

  // For each output column and row, the one that it shows of the stretch's input; or ~i, where move i padded.
  std::vector<int32_t> columns_;
  std::vector<int32_t> rows_;
  TileDecoder decoder_;
  std::vector<uint8_t> decoded_;
  std::array<std::vector<int32_t>, 2> between_warps_;
};

}  // namespace seekless::image
