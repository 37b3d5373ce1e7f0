// The image that steps work on.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "image/decoder.h"
#include "image/planes.h"
#include "image/resample.h"
#include "image/transform/geometry.h"
#include "image/transform/kernels/values.h"
#include "image/transform/output.h"

namespace seekless::image {

class BandCanvas;

using Color = std::array<uint8_t, 3>;

// Called before the work on an image uses this many more bytes. It may wait, or throw.
using MemoryClaim = std::function<void(uint64_t bytes)>;

// `inner` is relative to the corner of `outer`.
inline Box Nested(const Box& outer, const Box& inner) {
  return {outer.left + inner.left, outer.top + inner.top, outer.left + inner.right, outer.top + inner.bottom};
}

// Crops, resizes and mirrors are only noted, and done in one pass when pixels are needed. So the decoder sees the final
// crop, and with no other steps it writes straight into the batch. Keeps its memory between images.
class Canvas {
 public:
  // Bytes after each of the canvas's planes that a kernel may read and overwrite. Rows have no gaps, so a kernel can
  // run over a plane in whole vectors.
  static constexpr int kPlaneSlack = 256;

  // `image` is the first image of a sample with this layout, or a second one. It and `claim` outlive the work on the
  // image. Decoder::Render explains the gap.
  void Start(const EncodedImage& image, const Layout& layout, std::optional<double> reducing_gap,
             const MemoryClaim& claim);
  // Leaves the pixels to `bands`, which has been started on this image. Only the geometry and the zoom stay here.
  void Start(const EncodedImage& image, const Layout& layout, BandCanvas& bands);
  // Starts from pixels that live in a PlaneBuffer, and leaves them as they are.
  void Start(const Planes& pixels);
  // Starts from an image of this size, of which `part` holds `region`. No step may read the rest.
  void StartFrom(Canvas& part, const Box& region, Size size);

  // Null unless the pixels are as they are stored.
  BandCanvas* bands() const { return bands_; }

  Size size() const { return pending_.window.size(); }
  int channels() const { return encoded_ ? 3 : base_.channels; }

  // Steps draw for the geometry's size, which is the image's own unless this is a second image. They move pixels
  // through moves.h.
  Geometry& geometry() { return geometry_; }
  const Geometry& geometry() const { return geometry_; }
  Zoom zoom() const { return zoom_; }
  // Where the layout's boxes are now.
  std::span<const LabelledBox> Boxes();

  void Crop(const Box& box);
  void Resize(Size size, Interpolation filter);
  void Mirror();

  // Changes each pixel in place, whatever its position and neighbours. On an image that a resize has blown up, `change`
  // is only noted too, since a crop usually follows. So it must own what it uses.
  template <typename Change>
  void Recolor(const Change& change) {
    if (IsBlownUp()) {
      recolorings_.emplace_back(change);
    } else {
      change(Pixels());
    }
  }
  // Shows every pixel once: all together, or in parts where the image is blown up.
  void ForEachPart(const std::function<void(const Planes&)>& read);

  // The pixels, to read or to change in place. Throws UsageError, as Replace does, if they are more than kMaxPixels.
  Planes Pixels();
  // Makes new planes the image, for the caller to fill. The last result of Pixels stays readable meanwhile.
  Planes Replace(int channels, Size size);
  // Memory that a kernel may use until it returns, up to about the image's size.
  PlaneBuffer& scratch();

  ValueMap& values() { return values_; }
  std::vector<Patch>& patches() { return patches_; }

  void WriteTo(const Destination& destination);

 private:
  // What has been claimed for the current image.
  struct Claimed {
    uint64_t decoder = 0;
    std::array<uint64_t, 2> buffers = {};
    uint64_t scratch = 0;
  };

  bool IsBlownUp() const;
  void ClaimUpTo(uint64_t bytes, uint64_t& claimed) const;
  Planes SpareBuffer(int channels, Size size);
  void Adopt(const Planes& planes);
  void Render(const Planes& out);

  // The image is pending_ applied to encoded_ or, without that, to base_, and then recolorings_.
  const EncodedImage* encoded_ = nullptr;
  std::optional<double> reducing_gap_;
  Planes base_;
  Box base_region_;  // the part of pending_'s input that base_ holds
  bool owns_base_ = false;
  Resampling pending_;
  std::vector<std::function<void(const Planes&)>> recolorings_;
  ValueMap values_;
  std::vector<Patch> patches_;
  Geometry geometry_;
  Zoom zoom_;

  BandCanvas* bands_ = nullptr;
  const MemoryClaim* claim_ = nullptr;
  Claimed claimed_;
  Decoder decoder_;
  Resampler resampler_;
  std::array<PlaneBuffer, 2> buffers_;
  int spare_ = 0;  // the buffer that does not hold base_
  PlaneBuffer scratch_;
  std::vector<LabelledBox> boxes_;
};

// Nothing unless both sides are the same whole multiple, or the same whole fraction, of the first image's.
std::optional<Zoom> ZoomBetween(Size first, Size second);

}  // namespace seekless::image
