#include "image/decoder.h"

#include <fmt/core.h>

#include "image/codecs/codecs.h"
#include "image/orientation.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

void CheckStatedSize(Size actual, Size stated) {
  if (actual == stated) return;
  throw CorruptDataError(fmt::format("the image is {} x {}, but its record says {} x {}", actual.width, actual.height,
                                     stated.width, stated.height));
}

}  // namespace

struct Decoder::Scratch {
  Resampler resampler;
  PlaneBuffer stored;
  PlaneBuffer shown;
};

Decoder::Decoder() : scratch_(std::make_unique<Scratch>()) {}
Decoder::~Decoder() = default;

void Decoder::Decode(const EncodedImage& image, const Box& box, const Planes& out) {
  const Orientation orientation(image.orientation);
  const Planes whole = DecodeWhole(image.codec, image.data, scratch_->stored);
  CheckStatedSize(whole.size(), orientation.StoredSize(image.size));
  orientation.Apply(whole.Crop(orientation.StoredBox(box, image.size)), out);
}

void Decoder::Render(const EncodedImage& image, const Resampling& resampling, const Planes& out) {
  const Box region = NeededRegion(resampling);
  const Planes pixels = scratch_->shown.Reset(3, region.size());
  Decode(image, region, pixels);
  scratch_->resampler.Run(pixels, region, resampling, out);
}

EncodedImage Decoder::Inspect(std::span<const uint8_t> file, std::vector<uint8_t>& entry_points) {
  entry_points.clear();
  if (file.empty()) throw CorruptDataError("the file is empty");
  const std::optional<Codec> codec = SniffCodec(file);
  if (!codec) throw CorruptDataError("the file is not a JPEG, PNG, WebP, BMP, TIFF, PNM or GIF image");
  return {.codec = *codec, .size = DecodeWhole(*codec, file, scratch_->stored).size(), .data = file};
}

}  // namespace seekless::image
