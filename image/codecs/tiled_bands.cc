#include "image/codecs/tiled_bands.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "image/codecs/decoders.h"
#include "image/codecs/file_format.h"
#include "image/codecs/tiff_bands.h"
#include "image/codecs/tiled_image.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

// The header is the magic, a type's place in the list below, and a sum of meanings.
constexpr std::string_view kTiledBandsMagic = "SKLBANDS";
constexpr size_t kTiledBandsHeaderBytes = kTiledBandsMagic.size() + 2;
constexpr std::array kTypesOfBands = {DataType::kUint8, DataType::kUint16, DataType::kInt16, DataType::kFloat32};
enum BandMeaning : uint8_t { kBandsAreRgb = 1, kBandsHaveAlpha = 2, kBandsAreDeep = 4, kAllBandMeanings = 7 };

TileContent ContentOfBands(DataType dtype) {
  const size_t bytes = ElementBytes(dtype);
  return bytes == 1 ? TileContent::kPicture : bytes == 2 ? TileContent::kNumbers16 : TileContent::kNumbers32;
}

Bands DecodeAllTiledBands(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const TiledBands tiled(file);
  TileDecoder decoder;
  return tiled.Decode(WholeOf(tiled.size()), decoder, buffer);
}

Planes DecodeTiledBandsToRgb(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  PlaneBuffer numbers;
  const Bands bands = DecodeAllTiledBands(file, numbers);
  const Planes out = buffer.Reset(3, bands.size());
  BandsToRgb(bands, TiledBands(file).info().is_rgb, out);
  return out;
}

DecodingCost CostOfTiledBands(std::span<const uint8_t> file) {
  const TiledBands tiled(file);
  return DecodingCost::PerPixel(tiled.size(), 3 + BytesOf(tiled.info().type, {1, 1}));
}

}  // namespace

std::vector<uint8_t> EncodeTiledBands(const Bands& bands, const BandInfo& info) {
  std::vector<uint8_t> header(kTiledBandsMagic.begin(), kTiledBandsMagic.end());
  header.push_back(std::ranges::find(kTypesOfBands, bands.dtype) - kTypesOfBands.begin());
  header.push_back((info.is_rgb ? kBandsAreRgb : 0) | (info.has_alpha ? kBandsHaveAlpha : 0) |
                   (info.is_deep ? kBandsAreDeep : 0));
  std::vector<uint8_t> file = EncodeTiles(bands.bytes, ContentOfBands(bands.dtype));
  file.insert(file.begin(), header.begin(), header.end());
  return file;
}

TiledBands::TiledBands(std::span<const uint8_t> file, const FetchBytes* fetch) : fetch_(fetch) {
  if (file.size() < kTiledBandsHeaderBytes) throw CorruptDataError("its tiles are cut short");
  if (fetch != nullptr) (*fetch)(file.first(kTiledBandsHeaderBytes));
  const uint8_t type = file[kTiledBandsMagic.size()];
  const uint8_t meaning = file[kTiledBandsMagic.size() + 1];
  if (!AsChars(file).starts_with(kTiledBandsMagic) || type >= kTypesOfBands.size() || meaning > kAllBandMeanings) {
    throw CorruptDataError("the header of its bands holds a value that is out of range");
  }
  tiles_ = file.subspan(kTiledBandsHeaderBytes);
  const Shape shape = ShapeOfTiles(tiles_, fetch);
  size_ = {shape.width, shape.height};
  info_ = {.type = {shape.channels, kTypesOfBands[type]},
           .is_rgb = (meaning & kBandsAreRgb) != 0,
           .has_alpha = (meaning & kBandsHaveAlpha) != 0,
           .is_deep = (meaning & kBandsAreDeep) != 0};
  if (shape.channels < info_.colour_bands()) throw CorruptDataError("it has too few bands to be RGB");
  CheckBandsFit(info_.type, size_);
}

Bands TiledBands::Decode(const Box& box, TileDecoder& decoder, PlaneBuffer& buffer) const {
  const Bands bands = Bands::In(buffer, info_.type, box.size());
  decoder.Decode(tiles_, size_, box, bands.bytes, fetch_);
  return bands;
}

std::vector<uint8_t> FileOfBands(const Bands& bands, const BandInfo& info, PngStyle style) {
  std::vector<uint8_t> pixels(BytesOf(bands.type(), bands.size()));
  InterleaveBands(bands, pixels.data());
  const bool is_wide = bands.dtype == DataType::kUint16;
  const BandInfo png = BandInfo::OfPicture(bands.count(), is_wide);
  if (bands.count() <= 4 && png.type == info.type && png.is_rgb == info.is_rgb && png.has_alpha == info.has_alpha &&
      png.is_deep == info.is_deep) {
    return WritePng(pixels.data(), bands.size(), bands.count(), is_wide, style);
  }
  return WriteTiff(pixels.data(), bands.size(), info);
}

std::vector<uint8_t> FileOfTiles(std::span<const uint8_t> tiles, PngStyle style) {
  PlaneBuffer buffer;
  if (AsChars(tiles).starts_with(kTiledBandsMagic)) {
    return FileOfBands(DecodeAllTiledBands(tiles, buffer), TiledBands(tiles).info(), style);
  }
  const TiledImage image(tiles);
  TileDecoder decoder;
  return WritePng(image.Decode(WholeOf(image.size()), decoder, buffer), style);
}

extern const FileFormat kTiledBandsFormat = {
    .codec = Codec::kTiledBands,
    .name = "tiles",
    .extensions = ".tif",  // most of them leave a pack as a TIFF
    .begins_file = [](std::string_view head) { return head.starts_with(kTiledBandsMagic); },
    .decode_whole = DecodeTiledBandsToRgb,
    .cost_of_decoding = CostOfTiledBands,
    .beyond_plain_pixels = [](FileFormat::File) { return std::string_view("further bands or bits"); },
    .describe_bands = [](FileFormat::File file) { return TiledBands(file).info(); },
    .decode_bands = DecodeAllTiledBands,
};

}  // namespace seekless::image
