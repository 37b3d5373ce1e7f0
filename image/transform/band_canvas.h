// The image that steps work on where its pixels are delivered as they are stored.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "image/band_decoder.h"
#include "image/bands.h"
#include "image/resize/band_resizer.h"
#include "image/transform/kernels/store.h"
#include "seekless/transforms.h"

namespace seekless::image {

// It gives the numbers that torchvision's v2 gives for a tensor. All but a resize with a filter is only noted until
// pixels are needed, so the decoder sees the final crop. Keeps its memory between images.
//
// Each list of numbers has one for all bands or one for each, and outlives the work on the image.
class BandCanvas {
 public:
  using Claim = std::function<void(uint64_t bytes)>;

  // `image` and `claim` outlive the work on the image. Throws as BandDecoder::Start does.
  void Start(const EncodedImage& image, const Claim& claim);
  // Goes back to the image as it is stored.
  void Restart();

  PixelType stored_type() const { return decoder_.type(); }
  Size size() const { return {static_cast<int>(columns_.size()), static_cast<int>(rows_.size())}; }

  // Any part of the box may lie outside the image. An empty fill is zero.
  void Crop(const Box& box, transforms::PaddingMode mode, std::span<const int> fill);
  void Resize(Size size, Interpolation filter);
  void Flip(bool is_vertical);
  // Makes whole numbers float32. With `scale`, the largest of their type becomes 1.
  void MakeFloat(bool scale);
  // The image must be floats.
  void Normalize(std::span<const float> mean, std::span<const float> std);

  // The destination has the image's own type, or any floating-point type if that is float32.
  void WriteTo(const Destination& destination);

 private:
  static constexpr int kPadding = -1;

  // value = (value * factor - mean[band]) / std[band]
  struct Arithmetic {
    float factor = 1;
    std::span<const float> mean;
    std::span<const float> std;
  };

  PixelType type() const { return {stored_type().bands, dtype_}; }
  void Add(const Arithmetic& arithmetic);
  void ClaimUpTo(uint64_t bytes, uint64_t& claimed) const;
  Bands SpareBands(Size size);
  void Adopt(const Bands& bands);
  void ShowWhole(Size size);
  Bands Made();
  Bands Source(const Box& box);
  void Render(const Bands& out);
  template <typename In, typename Out>
  void RenderBand(const Bands& source, const Box& region, int band, const Bands& out) const;

  // The image is the source's pixels at columns_ and rows_, after arithmetic_, with fill_ where either is kPadding.
  Size stored_size_;
  std::optional<Bands> base_;  // the source, unless that is still the stored image
  std::vector<int> columns_;
  std::vector<int> rows_;
  std::vector<Arithmetic> arithmetic_;
  std::optional<std::span<const int>> fill_;
  DataType dtype_ = DataType::kUint8;

  const Claim* claim_ = nullptr;
  std::array<uint64_t, 2> claimed_for_buffers_ = {};
  uint64_t claimed_for_decoder_ = 0;
  uint64_t claimed_for_resizer_ = 0;
  BandDecoder decoder_;
  BandResizer resizer_;
  std::array<PlaneBuffer, 2> buffers_;
  int spare_ = 0;  // the buffer that does not hold base_
  std::vector<int> positions_;
};

}  // namespace seekless::image
