#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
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

BandInfo DescribeWebpBands(std::span<const uint8_t> file) {
  const WebPBitstreamFeatures features = ReadWebpHeader(file);
  return BandInfo::OfPicture(features.has_alpha && !features.has_animation ? 4 : 3, /*is_wide=*/false);
}

Bands DecodeWebpBands(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  ReadWebpHeader(file);  // for its limits
  Size size;
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> rgba(
      WebPDecodeRGBA(file.data(), file.size(), &size.width, &size.height), WebPFree);
  if (!rgba) throw CorruptDataError("damaged WebP: its data is truncated or invalid");
  const Bands out = Bands::In(buffer, {.bands = 4}, size);
  for (int y = 0; y < size.height; ++y) SplitBands(rgba.get() + size_t{4} * size.width * y, out, y);
  return out;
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

// libwebp stops below a crop, and converts only the crop's pixels.
class WebpPartDecoder : public PartDecoder {
 public:
  bool Decode(std::span<const uint8_t> file, Size size, const Box& box, const TakeStrip& take) override {
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config) || WebPGetFeatures(file.data(), file.size(), &config.input) != VP8_STATUS_OK ||
        config.input.has_animation || Size{config.input.width, config.input.height} != size ||
        PixelsOf(size) > kMaxPixels) {
      return false;
    }
    const Box crop = WithMargin(box, size);
    config.options.use_cropping = 1;
    config.options.crop_left = crop.left;
    config.options.crop_top = crop.top;
    config.options.crop_width = crop.width();
    config.options.crop_height = crop.height();
    const Planes rgb = interleaved_.Reset(1, {3 * crop.width(), crop.height()});
    config.output.colorspace = MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {rgb.data, rgb.width, static_cast<size_t>(rgb.plane_stride)};
    if (WebPDecode(file.data(), file.size(), &config) != VP8_STATUS_OK) return false;

    constexpr int kStripRows = 8;
    for (int top = box.top; top < box.bottom; top += kStripRows) {
      const Planes strip = strip_.Reset(3, {box.width(), std::min(kStripRows, box.bottom - top)});
      for (int y = 0; y < strip.height; ++y) {
        SplitRgbRow(rgb.Row(0, top + y - crop.top) + 3 * (box.left - crop.left), 3, strip, y);
      }
      take(strip);
    }
    return true;
  }

 private:
  // libwebp blends no chroma from beyond a crop, which changes the pixels on its edges. It also starts a crop of a
  // lossy picture at even coordinates.
  static Box WithMargin(const Box& box, Size size) {
    return {std::max(box.left - 1, 0) / 2 * 2, std::max(box.top - 1, 0) / 2 * 2, std::min(box.right + 1, size.width),
            std::min(box.bottom + 1, size.height)};
  }

  PlaneBuffer interleaved_;
  PlaneBuffer strip_;
};

}  // namespace

extern const FileFormat kWebpFormat = {
    .codec = Codec::kWebp,
    .name = "webp",
    .extensions = ".webp",
    .begins_file = [](std::string_view head) { return head.starts_with("RIFF") && Clipped(head, 8, 4) == "WEBP"; },
    .decode_whole = DecodeWebp,
    .cost_of_decoding = CostOfWebp,
    .find_metadata = WebpMetadata,
    .make_part_decoder = MakePartDecoder<WebpPartDecoder>,
    .describe_bands = DescribeWebpBands,
    .decode_bands = DecodeWebpBands,
};

}  // namespace seekless::image
