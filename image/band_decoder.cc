#include "image/band_decoder.h"

#include <fmt/core.h>

#include "image/codecs/codecs.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiled_bands.h"
#include "image/codecs/tiled_image.h"
#include "seekless/internal/wording.h"

namespace seekless::image {
namespace {

BandInfo ReadableBandsOf(const EncodedImage& image) {
  const BandInfo info = BandsOf(image);
  if (info.obstacle.empty()) return info;
  throw PixelsRefused(fmt::format(
      "holds {}, so it cannot be delivered as it is stored. Save it as one image of uint8, uint16, int16 or float32 "
      "with up to {} bands, or use {}",
      info.obstacle, kMaxBands, internal::Choice("pixels", "rgb")));
}

}  // namespace

BandInfo BandsOf(const EncodedImage& image) {
  if (image.codec == Codec::kTiledBands) return TiledBands(image.data, image.fetch).info();
  if (image.codec == Codec::kTiles) return BandInfo::OfPicture(TiledImage(image.data, image.fetch).channels(), false);
  return DescribeBands(image.codec, image.data);
}

PixelType StoredTypeOf(const EncodedImage& image) { return ReadableBandsOf(image).type; }

void RefuseIfDeep(const EncodedImage& image) {
  if (image.codec == Codec::kJpeg) return;  // which spares nearly every photograph a reading of its header
  const BandInfo info = BandsOf(image);
  if (!info.is_deep) return;
  throw PixelsRefused(fmt::format(
      "holds {}, which 8-bit RGB would ruin. Choose {} for the file's own bands and numbers, or {} for three bands of "
      "8 bits, as for a photograph",
      info.obstacle.empty() ? DescribePixels(info.type) : std::string(info.obstacle),
      internal::Choice("pixels", "stored"), internal::Choice("pixels", "rgb")));
}

void BandDecoder::Start(const EncodedImage& image) {
  CheckOrientation(image);
  info_ = ReadableBandsOf(image);
  image_ = &image;
  whole_ = {};
}

uint64_t BandDecoder::BytesToDecode(const Box& box) const {
  const uint64_t part = BytesOf(info_.type, box.size());
  if (info_.is_plain()) return 3 * PixelsOf(box.size()) + Decoder::BytesToRender(*image_, Unscaled(box), std::nullopt);
  // A TIFF's one strip may be as large as its image.
  const uint64_t stored = image_->codec == Codec::kTiledBands ? part : 2 * BytesOf(info_.type, image_->size);
  return stored + (image_->orientation == 1 ? 0 : part);
}

Bands BandDecoder::Decode(const Box& box) {
  if (info_.is_plain()) {
    CheckBandsFit(info_.type, box.size());
    Planes planes = stored_.Reset(3, box.size());
    rgb_decoder_.Decode(*image_, box, planes);
    planes.channels = info_.type.bands;
    return {planes};
  }
  const Bands stored = DecodeAsStored(StoredBox(box, image_->size, image_->orientation));
  if (image_->orientation == 1) return stored;
  const Bands upright = Bands::In(oriented_, info_.type, box.size());
  CopyOriented(stored, image_->orientation, upright);
  return upright;
}

Bands BandDecoder::DecodeAsStored(const Box& box) {
  if (image_->codec == Codec::kTiledBands) {
    const TiledBands tiled(image_->data, image_->fetch);
    CheckStatedSize(*image_, tiled.size());
    return tiled.Decode(box, tile_decoder_, stored_);
  }
  if (whole_.bytes.data == nullptr) {
    const Bands whole = DecodeBands(image_->codec, image_->data, stored_);
    CheckStatedSize(*image_, whole.size());
    if (whole.type() != info_.type) throw CorruptDataError("its pixels have other bands than its header states");
    whole_ = whole;
  }
  return whole_.Crop(box);
}

}  // namespace seekless::image
