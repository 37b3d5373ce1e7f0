// Shared by the format and the decoders, which do not depend on each other. Not part of the API.
#pragma once

#include <cstdint>

namespace seekless {

// The file format of a stored image. The numbers are those in a pack.
enum class Codec : uint8_t {
  kJpeg = 1,
  kPng = 2,
  kWebp = 3,
  kBmp = 4,
  kTiff = 5,
  kPnm = 6,
  kGif = 7,
  kTiles = 8,
  kTiledBands = 9
};
inline constexpr Codec kLastCodec = Codec::kTiledBands;

constexpr bool IsTiled(Codec codec) { return codec == Codec::kTiles || codec == Codec::kTiledBands; }

}  // namespace seekless
