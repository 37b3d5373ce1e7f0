#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

Planes SplitWebpPixels(const uint8_t* pixels, int step, Size size, PlaneBuffer& buffer) {
  if (pixels == nullptr) throw CorruptDataError("damaged WebP: its picture data is truncated or invalid");
  const Planes out = buffer.Reset(3, size);
  for (int y = 0; y < size.height; ++y) SplitRgbRow(pixels + static_cast<size_t>(y) * size.width * step, step, out, y);
  return out;
}

// The first frame may cover only part of the canvas, which is black.
Planes DecodeAnimatedWebp(std::span<const uint8_t> file, Size size, PlaneBuffer& buffer) {
  const WebPData data = {file.data(), file.size()};
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(WebPAnimDecoderNew(&data, nullptr),
                                                                                   WebPAnimDecoderDelete);
  WebPAnimInfo info = {};
  uint8_t* rgba = nullptr;
  int timestamp = 0;
  const bool decoded = decoder && WebPAnimDecoderGetInfo(decoder.get(), &info) &&
                       Size{static_cast<int>(info.canvas_width), static_cast<int>(info.canvas_height)} == size &&
                       WebPAnimDecoderGetNext(decoder.get(), &rgba, &timestamp);
  return SplitWebpPixels(decoded ? rgba : nullptr, 4, size, buffer);
}

WebPBitstreamFeatures ReadWebpHeader(std::span<const uint8_t> file) {
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(file.data(), file.size(), &features) != VP8_STATUS_OK) {
    throw CorruptDataError("damaged WebP: its header is truncated or invalid");
  }
  CheckedImageSize("WebP", features.width, features.height);
  return features;
}

DecodingCost CostOfWebp(std::span<const uint8_t> file) {
  constexpr int kLossy = 1;
  const WebPBitstreamFeatures features = ReadWebpHeader(file);
  const int result = features.has_animation ? 2 * 4 : 3;  // an animation keeps two RGBA canvases
  // Lossless data is first decoded to 32 bits a pixel. So is a lossy picture's alpha, which then takes a plane too.
  const int working = features.format == kLossy && !features.has_alpha ? 0 : 4 + 1;
  return DecodingCost::PerPixel({features.width, features.height}, 3 + result + working);
}

Planes DecodeWebp(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const WebPBitstreamFeatures features = ReadWebpHeader(file);
  Size size{features.width, features.height};
  if (features.has_animation) return DecodeAnimatedWebp(file, size, buffer);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> rgb(
      WebPDecodeRGB(file.data(), file.size(), &size.width, &size.height), WebPFree);
  return SplitWebpPixels(rgb.get(), 3, size, buffer);
}

// A chunk is a name, a length and the data, padded to an even length.
ImageMetadata WebpMetadata(std::string_view file) {
  ImageMetadata found;
  for (size_t at = 12; at < file.size();) {
    const std::string_view name = Clipped(file, at, 4);
    const std::string_view data = Clipped(file, at + 8, NumberAt(file, at + 4, 4, false));
    if (name == "EXIF" && found.exif.empty()) found.exif = data;
    if (name == "XMP " && found.xmp.empty()) found.xmp = data;
    at += 8 + data.size() + data.size() % 2;
  }
  return found;
}

}  // namespace

extern const FileFormat kWebpFormat = {
    .codec = Codec::kWebp,
    .name = "webp",
    .extensions = ".webp",
    .begins_file = [](std::string_view head) { return head.starts_with("RIFF") && Clipped(head, 8, 4) == "WEBP"; },
    .decode_whole = DecodeWebp,
    .cost_of_decoding = CostOfWebp,
    .find_metadata = WebpMetadata,
};

}  // namespace seekless::image
