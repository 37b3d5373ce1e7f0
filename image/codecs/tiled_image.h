// A picture that is stored as lossless tiles. Reading one throws CorruptDataError with the cause alone.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "image/codecs/tiles.h"
#include "image/planes.h"

namespace seekless::image {

inline constexpr std::string_view kTiledImageMagic = "SKLTILES";

// Takes one plane of grey, or red, green and blue.
std::vector<uint8_t> EncodeTiledImage(const Planes& pixels);

// Refers to the file's bytes.
class TiledImage {
 public:
  explicit TiledImage(std::span<const uint8_t> file, const FetchBytes* fetch = nullptr);

  Size size() const { return {shape_.width, shape_.height}; }
  int channels() const { return shape_.channels; }

  // Gives one dense plane for a grey image, or three. `box` is inside the image and not empty.
  Planes Decode(const Box& box, TileDecoder& decoder, PlaneBuffer& buffer) const;

 private:
  std::span<const uint8_t> tiles_;
  const FetchBytes* fetch_;
  Shape shape_;
};

}  // namespace seekless::image
