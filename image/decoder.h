// Decodes a stored image, or only the part of it that is needed, to RGB.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "image/cost.h"
#include "image/planes.h"
#include "image/proof.h"
#include "image/resample.h"
#include "seekless/internal/codec.h"
#include "seekless/types.h"

namespace seekless::image {

// An image as a record holds it. All of it is untrusted.
struct EncodedImage {
  Codec codec = Codec::kJpeg;
  Size size;                              // after `orientation` is applied
  int orientation = 1;                    // the EXIF orientation to apply, 1 to 8
  std::span<const uint8_t> data;          // the image file
  std::span<const uint8_t> entry_points;  // empty unless the region decoder takes this JPEG
  // Where there is one, no part of `data` may be read before it was passed to this. Only tiles have one.
  const std::function<void(std::span<const uint8_t>)>* fetch = nullptr;
};

// Each throws CorruptDataError. `stored` is the size that the file has, before the orientation is applied.
void CheckOrientation(const EncodedImage& image);
void CheckStatedSize(const EncodedImage& image, Size stored);

// Keeps scratch memory between calls. Use one for each thread. Every method throws CorruptDataError, with the cause
// alone, for a file that is damaged, over a limit, or not of the stated size. Boxes refer to the oriented image.
class Decoder {
 public:
  Decoder();
  ~Decoder();

  // Decodes `box`, which is inside the image and not empty, into three planes of its size.
  void Decode(const EncodedImage& image, const Box& box, const Planes& out);

  // Decodes and resamples into three planes of the window's size. The pixels equal those of Decode and a Resampler,
  // unless there is a `reducing_gap`: then a JPEG with entry points is decoded as small as ChooseReduction allows.
  void Render(const EncodedImage& image, Resampling resampling, const Planes& out,
              std::optional<double> reducing_gap = {});
  // About how much scratch memory Render needs. Zero for an image so small that it does not matter.
  static uint64_t BytesToRender(const EncodedImage& image, const Resampling& resampling,
                                std::optional<double> reducing_gap);

  // The converter's check: finds the codec by content and decodes the whole file with the reference library, unless
  // walking a JPEG's codes leaves no doubt. The result has orientation 1 and refers to `file` and to `entry_points`,
  // which is filled where the region decoder takes the file and gives the same pixels, and cleared otherwise.
  EncodedImage Inspect(std::span<const uint8_t> file, std::vector<uint8_t>& entry_points,
                       Proof proof = Proof::kWhereInDoubt);
  // The dense pixels of a file without entry points that Inspect has just decoded, until the next call of any method.
  Planes inspected() const;
  // What Inspect will take, from the header alone. All zero for a header that it refuses. The decoder keeps most of
  // that memory until it is destroyed.
  static DecodingCost CostOfInspecting(std::span<const uint8_t> file);

 private:
  struct Scratch;
  std::unique_ptr<Scratch> scratch_;
};

}  // namespace seekless::image
