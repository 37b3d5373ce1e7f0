#include "image/codecs/tiled_image.h"

#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {

std::vector<uint8_t> EncodeTiledImage(const Planes& pixels) {
  std::vector<uint8_t> file = EncodeTiles(pixels, TileContent::kPicture);
  file.insert(file.begin(), kTiledImageMagic.begin(), kTiledImageMagic.end());
  return file;
}

TiledImage::TiledImage(std::span<const uint8_t> file, const FetchBytes* fetch) : fetch_(fetch) {
  const std::span<const uint8_t> magic = file.first(std::min(file.size(), kTiledImageMagic.size()));
  if (fetch != nullptr) (*fetch)(magic);
  if (AsChars(magic) != kTiledImageMagic) throw CorruptDataError("the file does not begin as its image format must");
  tiles_ = file.subspan(magic.size());
  shape_ = ShapeOfTiles(tiles_, fetch);
  if (shape_.channels != 1 && shape_.channels != 3) throw CorruptDataError("its tiles are neither grey nor RGB");
}

Planes TiledImage::Decode(const Box& box, TileDecoder& decoder, PlaneBuffer& buffer) const {
  const Planes pixels = buffer.Reset(shape_.channels, box.size());
  decoder.Decode(tiles_, size(), box, pixels, fetch_);
  return pixels;
}

namespace {

Planes DecodeTiledImage(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const TiledImage image(file);
  const Planes out = buffer.Reset(3, image.size());
  TileDecoder decoder;
  if (image.Decode(WholeOf(image.size()), decoder, buffer).channels == 1) ExpandGrey(out);
  return out;
}

DecodingCost CostOfTiledImage(std::span<const uint8_t> file) {
  return DecodingCost::PerPixel(TiledImage(file).size(), 3);
}

}  // namespace

extern const FileFormat kTilesFormat = {
    .codec = Codec::kTiles,
    .name = "tiles",
    .extensions = ".png",  // tiles leave a pack as a PNG
    .begins_file = [](std::string_view head) { return head.starts_with(kTiledImageMagic); },
    .decode_whole = DecodeTiledImage,
    .cost_of_decoding = CostOfTiledImage,
    .beyond_plain_pixels = [](FileFormat::File) { return std::string_view(); },
    .describe_bands = [](FileFormat::File file) { return BandInfo::OfPicture(TiledImage(file).channels(), false); },
};

}  // namespace seekless::image
