// The step from a source file to the content of its record.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "format/manifest.h"
#include "format/record.h"
#include "image/band_decoder.h"
#include "image/decoder.h"
#include "image/planes.h"

namespace seekless::converter {

// Those without loss, whose libraries can only decode a whole image.
constexpr bool GainsFromTiles(Codec codec) {
  return codec == Codec::kPng || codec == Codec::kBmp || codec == Codec::kTiff || codec == Codec::kPnm;
}

// Checks an image by decoding it, finds its entry points, and downscales, rewrites or tiles it if the packing says so.
// The result depends on the file and the packing alone, so a repair can make the same record again. Use one for each
// thread.
class Preparer {
 public:
  explicit Preparer(format::Packing packing);

  // Sets all but the id, the label and the path. The record refers to `file` and to this object, until the next call.
  // Throws CorruptDataError, with the cause alone, for a file that cannot be packed. The sides of a downscaled
  // image are rounded down to multiples of `divisor`.
  format::Record Prepare(format::Bytes file, int divisor = 1);
  // The same for a second image, whose orientation and any new size follow from the first.
  format::Record PrepareAs(format::Bytes file, int orientation, std::optional<Size> size);

  // About the memory that Prepare takes, by the file's header. The object keeps most of it until it is destroyed.
  static uint64_t Cost(const format::Packing& packing, format::Bytes file);

 private:
  image::EncodedImage Inspect(format::Bytes file, std::optional<int> orientation);
  format::Record Finish(const image::EncodedImage& image, std::optional<image::EncodedImage> substitute);
  format::Record Keep(const image::EncodedImage& image);
  // Whether the image is to be downscaled in its own bands and type, and not to an 8-bit JPEG.
  bool KeepsDepth() const;
  void EncodeResized(const image::EncodedImage& image, Size size);
  // Each gives nothing where the packing does not ask for it, or it would not help.
  std::optional<image::EncodedImage> Downscaled(const image::EncodedImage& image, int divisor);
  std::optional<image::EncodedImage> Rewritten(const image::EncodedImage& image);
  std::optional<image::EncodedImage> Tiled(const image::EncodedImage& image);
  std::optional<image::EncodedImage> TiledInBands(const image::EncodedImage& image);
  // Tiles from another pack become a PNG or a TIFF in one that has none.
  std::optional<image::EncodedImage> Untiled(const image::EncodedImage& image);
  // As stored, and dense. They last until the decoder's next use.
  image::Planes PixelsOfSource(const image::EncodedImage& image);
  bool HasPixels(const image::EncodedImage& image, const format::Digest& expected);

  format::Packing packing_;
  image::Decoder decoder_;
  image::BandInfo bands_;  // of the source
  image::BandDecoder band_decoder_;
  bool decoder_has_source_ = false;  // as Inspect left it
  image::PlaneBuffer pixels_;
  std::vector<uint8_t> entry_points_;
  std::vector<uint8_t> reencoded_;
  std::vector<uint8_t> compressed_;
};

}  // namespace seekless::converter
