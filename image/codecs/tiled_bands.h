// Bands of any type that are stored as lossless tiles. Reading them throws CorruptDataError with the cause alone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/bands.h"
#include "image/codecs/png_writer.h"
#include "image/codecs/tiles.h"

namespace seekless::image {

std::vector<uint8_t> EncodeTiledBands(const Bands& bands, const BandInfo& info);

// Refers to the file's bytes.
class TiledBands {
 public:
  explicit TiledBands(std::span<const uint8_t> file, const FetchBytes* fetch = nullptr);

  Size size() const { return size_; }
  const BandInfo& info() const { return info_; }

  // `box` is inside the image and not empty.
  Bands Decode(const Box& box, TileDecoder& decoder, PlaneBuffer& buffer) const;

 private:
  std::span<const uint8_t> tiles_;
  const FetchBytes* fetch_;
  Size size_;
  BandInfo info_;
};

// A PNG in this style where one can hold the bands and their meaning, and otherwise a TIFF.
std::vector<uint8_t> FileOfBands(const Bands& bands, const BandInfo& info, PngStyle style);

// The file that stands for tiles of either codec wherever they leave a pack.
std::vector<uint8_t> FileOfTiles(std::span<const uint8_t> tiles, PngStyle style);

}  // namespace seekless::image
