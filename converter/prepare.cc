#include "converter/prepare.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "converter/source/limits.h"
#include "format/hash.h"
#include "image/codecs/codecs.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiled_image.h"
#include "image/jpeg/frame.h"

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
bool FitsInTiles(const image::EncodedImage& image) {
  return image::BeyondPlainPixels(image.codec, image.data).empty() &&
         (image.orientation != 1 || image::ExifOrientation(image.codec, image.data) == 1);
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
  return bytes;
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
  return image;
}

format::Record Preparer::Finish(const image::EncodedImage& image, std::optional<image::EncodedImage> substitute) {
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
  record.SetFile(image.data, compressed_);
  return record;
}

// The filter is that of torchvision's Resize, so validation sees its usual pixels but for the JPEG loss.
void Preparer::EncodeResized(const image::EncodedImage& image, Size size) {
  image::Planes pixels = pixels_.Reset(3, size);
  decoder_has_source_ = false;
  decoder_.Render(image, {image::WholeOf(image.size), size, image::WholeOf(size), Interpolation::kBilinear}, pixels);
  if (PlanesAreEqual(pixels)) pixels.channels = 1;
  reencoded_ = image::EncodeJpeg(pixels, static_cast<int>(packing_.quality));
}

std::optional<image::EncodedImage> Preparer::Downscaled(const image::EncodedImage& image, int divisor) {
  const std::optional<Size> size = DownscaledSize(image.size, packing_.max_short_side);
  if (!size || std::min(size->width, size->height) < divisor) return {};
  EncodeResized(image, {size->width / divisor * divisor, size->height / divisor * divisor});
  if (reencoded_.size() >= image.data.size()) return {};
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
  if (!GainsFromTiles(image.codec) || !(packing_.tiles_with_loss || FitsInTiles(image))) return {};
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

std::optional<image::EncodedImage> Preparer::Untiled(const image::EncodedImage& image) {
  if (image.codec != Codec::kTiles) return {};
  reencoded_ = image::TiledImage(image.data).ToPng(image::TiledImage::Png::kSmall);
  if (reencoded_.size() > format::kMaxFileBytes) throw CorruptDataError(kFileTooLarge);
  return {{Codec::kPng, image.size, image.orientation, reencoded_}};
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
