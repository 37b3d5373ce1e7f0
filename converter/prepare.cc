#include "converter/prepare.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "converter/source/limits.h"
#include "format/hash.h"
#include "image/codecs/codecs.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiff_bands.h"
#include "image/codecs/tiled_bands.h"
#include "image/codecs/tiled_image.h"
#include "image/jpeg/frame.h"
#include "image/resize/band_resizer.h"

namespace seekless::converter {
namespace {

// The size that torchvision's Resize(short_side) gives, if that is smaller and fits in a JPEG.
std::optional<Size> DownscaledSize(Size size, uint32_t short_side) {
  const int64_t shorter = std::min(size.width, size.height);
  if (short_side == 0 || shorter <= short_side) return {};
  const int64_t long_side = int64_t{short_side} * std::max(size.width, size.height) / shorter;
  if (long_side > image::kMaxJpegSide) return {};
  const Size portrait{static_cast<int>(short_side), static_cast<int>(long_side)};
  return size.width <= size.height ? portrait : Size{portrait.height, portrait.width};
}

bool PlanesAreEqual(const image::Planes& dense) {
  return std::equal(dense.Row(0, 0), dense.Row(2, 0), dense.Row(1, 0));
}

format::Digest DigestOfPixels(const image::Planes& dense) {
  return format::DigestOf({dense.Row(0, 0), dense.Row(dense.channels, 0)});
}

// Tiles have no EXIF tag, so a turn that is not made now could never be made.
bool IsOrientationSettled(const image::EncodedImage& image) {
  return image.orientation != 1 || image::ExifOrientation(image.codec, image.data) == 1;
}

bool FitsInTiles(const image::EncodedImage& image) {
  return image::BeyondPlainPixels(image.codec, image.data).empty() && IsOrientationSettled(image);
}

bool CanDecodeBands(const image::BandInfo& bands, Size size) {
  return !bands.is_plain() && bands.obstacle.empty() && image::BytesOf(bands.type, size) <= image::kMaxBandsBytes;
}

bool CanResizeBands(const image::BandInfo& bands, Size from, Size to) {
  constexpr uint64_t kMostBytes = format::kMaxFileBytes / 16 * 15;  // which leaves room for what a file adds
  return bands.is_whole && CanDecodeBands(bands, from) && image::BytesOf(bands.type, to) <= kMostBytes;
}

bool AreEqual(const image::Planes& one, const image::Planes& other) {
  for (int plane = 0; plane < one.channels; ++plane) {
    for (int y = 0; y < one.height; ++y) {
      if (!std::equal(one.Row(plane, y), one.Row(plane, y) + one.width, other.Row(plane, y))) return false;
    }
  }
  return true;
}

// Of all the bands of an image that is more than 8-bit grey or RGB, by its header.
uint64_t BytesOfFurtherBands(format::Bytes file, Size size) try {
  if (size == Size()) return 0;
  const image::BandInfo bands = image::DescribeBands(image::SniffCodec(file).value_or(Codec::kJpeg), file);
  return CanDecodeBands(bands, size) ? image::BytesOf(bands.type, size) : 0;
} catch (const CorruptDataError&) {
  return 0;
}

}  // namespace

Preparer::Preparer(format::Packing packing) : packing_(std::move(packing)) {}

uint64_t Preparer::Cost(const format::Packing& packing, format::Bytes file) {
  constexpr uint64_t kPixelBytes = 3;
  constexpr uint64_t kCoefficientBytes = 2 * kPixelBytes;
  const image::DecodingCost inspecting = image::Decoder::CostOfInspecting(file);
  uint64_t bytes = inspecting.bytes + 2 * file.size();  // a compressed or re-encoded file, and the record
  if (const std::optional<Size> size = DownscaledSize(inspecting.size, packing.max_short_side)) {
    bytes += image::DecodingCost::PerPixel(*size, kPixelBytes).bytes;
    if (packing.exif_rotate) bytes += 2 * kPixelBytes * inspecting.pixels();  // as stored, and upright
  }
  if (packing.rewrite_jpegs) bytes += (kCoefficientBytes + kPixelBytes) * inspecting.pixels();
  // Upright, as tiles in a vector that doubles and in the record, and decoded again.
  if (packing.tile && image::SniffCodec(file) != Codec::kJpeg) bytes += 4 * kPixelBytes * inspecting.pixels();
  return bytes + (packing.tile ? 5 : 2) * BytesOfFurtherBands(file, inspecting.size);
}

format::Record Preparer::Prepare(format::Bytes file, int divisor) {
  const image::EncodedImage image = Inspect(file, std::nullopt);
  return Finish(image, Downscaled(image, divisor));
}

format::Record Preparer::PrepareAs(format::Bytes file, int orientation, std::optional<Size> size) {
  const image::EncodedImage image = Inspect(file, orientation);
  if (!size) return Finish(image, std::nullopt);
  EncodeResized(image, *size);
  return Finish(image, decoder_.Inspect(reencoded_, entry_points_));
}

image::EncodedImage Preparer::Inspect(format::Bytes file, std::optional<int> orientation) {
  if (file.size() > format::kMaxFileBytes) throw CorruptDataError(kFileTooLarge);
  image::EncodedImage image = decoder_.Inspect(file, entry_points_);
  decoder_has_source_ = true;
  image.orientation = orientation ? *orientation : packing_.exif_rotate ? image::ExifOrientation(image.codec, file) : 1;
  image.size = image::OrientedSize(image.size, image.orientation);
  bands_ = packing_.treats_all_as_rgb ? image::BandInfo() : image::BandsOf(image);
  // So far only the bands that make RGB have been decoded.
  if (image.codec == Codec::kTiff && bands_.type.bands > bands_.colour_bands() && !(packing_.tile && bands_.is_whole) &&
      CanDecodeBands(bands_, image.size)) {
    image::DecodeBands(image.codec, file, pixels_);
  }
  return image;
}

format::Record Preparer::Finish(const image::EncodedImage& image, std::optional<image::EncodedImage> substitute) {
  if (substitute && packing_.tile && KeepsDepth()) {
    if (const std::optional<image::EncodedImage> tiled = TiledInBands(*substitute)) substitute = tiled;
  }
  if (!substitute) substitute = Rewritten(image);
  if (!substitute) substitute = packing_.tile ? Tiled(image) : Untiled(image);
  if (!substitute) return Keep(image);
  format::Record record = Keep(*substitute);
  record.original = format::Original::Of(image.data);
  return record;
}

format::Record Preparer::Keep(const image::EncodedImage& image) {
  format::Record record{.codec = image.codec,
                        .size = image.size,
                        .orientation = static_cast<uint8_t>(image.orientation),
                        .entry_points = image.entry_points};
  record.is_new_tiff = image.codec == Codec::kTiff && image::IsTiffNewToReaders(image.data);
  record.SetFile(image.data, compressed_);
  return record;
}

bool Preparer::KeepsDepth() const { return bands_.is_deep || bands_.type.dtype != DataType::kUint8; }

// The filter is that of torchvision's Resize, so validation sees its usual pixels but for the JPEG loss.
void Preparer::EncodeResized(const image::EncodedImage& image, Size size) {
  decoder_has_source_ = false;
  if (KeepsDepth()) {
    if (!CanResizeBands(bands_, image.size, size)) {
      throw CorruptDataError(
          "it has to be resized with the first image, but a resized copy could not hold all that it does. Pack it at "
          "its full size");
    }
    band_decoder_.Start(image);
    const image::Bands resized = image::Bands::In(pixels_, bands_.type, size);
    image::BandResizer().Run(band_decoder_.Decode(image::WholeOf(image.size)), Interpolation::kBilinear, resized);
    reencoded_ = image::FileOfBands(resized, bands_, {});
    return;
  }
  image::Planes pixels = pixels_.Reset(3, size);
  decoder_.Render(image, {image::WholeOf(image.size), size, image::WholeOf(size), Interpolation::kBilinear}, pixels);
  if (PlanesAreEqual(pixels)) pixels.channels = 1;
  reencoded_ = image::EncodeJpeg(pixels, static_cast<int>(packing_.quality));
}

std::optional<image::EncodedImage> Preparer::Downscaled(const image::EncodedImage& image, int divisor) {
  const std::optional<Size> size = DownscaledSize(image.size, packing_.max_short_side);
  if (!size || std::min(size->width, size->height) < divisor) return {};
  if (KeepsDepth() && !CanResizeBands(bands_, image.size, *size)) return {};
  EncodeResized(image, {size->width / divisor * divisor, size->height / divisor * divisor});
  // A TIFF is still to be compressed, so its length says nothing.
  if (!KeepsDepth() && reencoded_.size() >= image.data.size()) return {};
  return decoder_.Inspect(reencoded_, entry_points_);
}

image::Planes Preparer::PixelsOfSource(const image::EncodedImage& image) {
  if (!std::exchange(decoder_has_source_, false)) decoder_.Inspect(image.data, entry_points_);
  return decoder_.inspected();
}

bool Preparer::HasPixels(const image::EncodedImage& image, const format::Digest& expected) {
  const image::Planes pixels = pixels_.Reset(3, image.size);
  decoder_.Decode(image, image::WholeOf(image.size), pixels);
  return DigestOfPixels(pixels) == expected;
}

std::optional<image::EncodedImage> Preparer::Tiled(const image::EncodedImage& image) {
  if (!GainsFromTiles(image.codec)) return {};
  if (!bands_.is_plain()) return TiledInBands(image);
  if (!packing_.treats_all_as_rgb && !FitsInTiles(image)) return {};
  image::Planes pixels = PixelsOfSource(image);
  if (image.orientation != 1) {
    const image::Planes upright = pixels_.Reset(3, image.size);
    image::CopyOriented(std::exchange(pixels, upright), image.orientation, upright);
  }
  const format::Digest expected = DigestOfPixels(pixels);
  if (PlanesAreEqual(pixels)) pixels.channels = 1;
  reencoded_ = image::EncodeTiledImage(pixels);
  const image::EncodedImage tiled{.codec = Codec::kTiles, .size = image.size, .data = reencoded_};
  if (reencoded_.size() > format::kMaxFileBytes || !HasPixels(tiled, expected)) return {};
  return tiled;
}

// The tiles must give the file's own bands, and also the RGB that the file gives. `image` may refer to reencoded_.
std::optional<image::EncodedImage> Preparer::TiledInBands(const image::EncodedImage& image) {
  if (!bands_.is_whole || !CanDecodeBands(bands_, image.size) || !IsOrientationSettled(image)) return {};
  band_decoder_.Start(image);
  const image::Bands bands = band_decoder_.Decode(image::WholeOf(image.size));
  std::vector<uint8_t> tiles = image::EncodeTiledBands(bands, bands_);
  if (tiles.size() > format::kMaxFileBytes) return {};
  image::TileDecoder decoder;
  if (!AreEqual(bands.bytes, image::TiledBands(tiles).Decode(image::WholeOf(image.size), decoder, pixels_).bytes))
    return {};
  const image::Planes rgb = pixels_.Reset(3, image.size);
  image::BandsToRgb(bands, bands_.is_rgb, rgb);
  const format::Digest expected = DigestOfPixels(rgb);
  const bool is_at_hand = std::exchange(decoder_has_source_, false) && image.orientation == 1;
  if (is_at_hand ? DigestOfPixels(decoder_.inspected()) != expected : !HasPixels(image, expected)) return {};
  reencoded_ = std::move(tiles);
  return {{.codec = Codec::kTiledBands, .size = image.size, .data = reencoded_}};
}

std::optional<image::EncodedImage> Preparer::Untiled(const image::EncodedImage& image) {
  if (!IsTiled(image.codec)) return {};
  reencoded_ = image::FileOfTiles(image.data, {});
  if (reencoded_.size() > format::kMaxFileBytes) throw CorruptDataError(kFileTooLarge);
  return {{image::SniffCodec(reencoded_).value_or(Codec::kPng), image.size, image.orientation, reencoded_}};
}

std::optional<image::EncodedImage> Preparer::Rewritten(const image::EncodedImage& image) try {
  if (!packing_.rewrite_jpegs || image.codec != Codec::kJpeg || !image.entry_points.empty()) return {};
  reencoded_ = image::RewriteJpeg(image.data);
  if (reencoded_.size() > format::kMaxFileBytes || !image::ParseFrame(reencoded_)) return {};
  // The same coefficients may still give other pixels: libjpeg smooths a progressive file that lacks its last scans.
  const format::Digest expected = DigestOfPixels(PixelsOfSource(image));
  image::EncodedImage rewritten = decoder_.Inspect(reencoded_, entry_points_);
  if (rewritten.entry_points.empty() || !HasPixels(rewritten, expected)) return {};
  rewritten.size = image.size;
  rewritten.orientation = image.orientation;
  return rewritten;
} catch (const CorruptDataError&) {
  return {};  // the source is good, so it is kept
}

}  // namespace seekless::converter
