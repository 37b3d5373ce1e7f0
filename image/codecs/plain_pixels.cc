#include "image/codecs/plain_pixels.h"

#include "image/codecs/decoders.h"
#include "image/codecs/tiff_file.h"

namespace seekless::image {
namespace {

std::string_view BeyondPlainPng(std::span<const uint8_t> file) {
  constexpr size_t kFirstChunkAt = 8;
  constexpr size_t kDepthAt = 24;
  constexpr size_t kChunkFrameBytes = 12;
  constexpr int kPaletteBit = 1;
  constexpr int kAlphaBit = 4;
  if ((file[kDepthAt + 1] & kPaletteBit) != 0) return kHoldsPalette;
  if (file[kDepthAt] != 8) return kHoldsOtherDepth;
  if ((file[kDepthAt + 1] & kAlphaBit) != 0) return kHoldsTransparency;
  for (size_t at = kFirstChunkAt; at + kChunkFrameBytes <= file.size();
       at += kChunkFrameBytes + LoadUnsigned(&file[at], 4, /*big_endian=*/true)) {
    const std::string_view type = AsChars(file.subspan(at + 4, 4));
    if (type == "tRNS") return kHoldsTransparency;
    if (type == "acTL") return kHoldsFurtherImages;
  }
  return {};
}

std::string_view BeyondPlainTiff(std::span<const uint8_t> file) {
  const TiffFile tiff(file);
  const int model = tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC);
  const int format = tiff.Field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (model == PHOTOMETRIC_PALETTE) return kHoldsPalette;
  if (tiff.Field<uint16_t>(TIFFTAG_BITSPERSAMPLE) != 8) return kHoldsOtherDepth;
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) return "signed numbers";
  if (model != PHOTOMETRIC_MINISBLACK && model != PHOTOMETRIC_RGB) return "another colour model";
  if (tiff.Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != (model == PHOTOMETRIC_RGB ? 3 : 1))
    return "transparency or further bands";
  uint16_t inner_images = 0;
  uint64_t* their_offsets = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &inner_images, &their_offsets);
  // ImageJ stores a large stack as one page, with the pixels of the others after it.
  const std::string_view about = tiff.Field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const bool is_stack = about.starts_with("ImageJ=") && about.find("\nimages=") != std::string_view::npos;
  const bool is_volume = tiff.Field<uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1;
  return inner_images > 0 || is_stack || is_volume || TIFFLastDirectory(tiff.get()) == 0 ? kHoldsFurtherImages : "";
}

}  // namespace

std::string_view BeyondPlainPixels(Codec codec, std::span<const uint8_t> file) {
  switch (codec) {
    case Codec::kPng:
      return BeyondPlainPng(file);
    case Codec::kTiff:
      return BeyondPlainTiff(file);
    case Codec::kBmp:
      return BeyondPlainBmp(file);
    case Codec::kPnm:
      return BeyondPlainPnm(file);
    case Codec::kTiles:
      return {};
    default:
      return "a coding of its own";
  }
}

}  // namespace seekless::image
