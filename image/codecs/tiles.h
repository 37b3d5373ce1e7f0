// Lossless tiles, as spec.md defines them: planes of bytes, cut up so that a crop decodes only its own part.
// Decoding throws CorruptDataError with the cause alone.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "image/planes.h"
#include "seekless/types.h"

struct ZSTD_DCtx_s;

namespace seekless::image {

// The numbers are those in the tiles' header.
enum class TileContent : uint16_t { kIndices = 0, kPicture = 1, kNumbers16 = 2, kNumbers32 = 3 };

// Takes 1 to 256 planes. Here and in TileDecoder::Decode, the width of planes of larger numbers counts their bytes.
std::vector<uint8_t> EncodeTiles(const Planes& planes, TileContent content = TileContent::kIndices);

// See EncodedImage::fetch.
using FetchBytes = std::function<void(std::span<const uint8_t>)>;

// The size and the planes that the header states, within the limits.
Shape ShapeOfTiles(std::span<const uint8_t> tiles, const FetchBytes* fetch = nullptr);

// Keeps scratch memory between calls. Use one for each thread.
class TileDecoder {
 public:
  TileDecoder();

  // Decodes `box`, which is inside the image and not empty, into planes of its size. The image must have this `size`,
  // and as many planes as `out`.
  void Decode(std::span<const uint8_t> tiles, Size size, const Box& box, const Planes& out,
              const FetchBytes* fetch = nullptr);

  // All of it, into `buffer`. It checks the header before it allocates.
  Planes DecodeWhole(std::span<const uint8_t> tiles, Size size, int planes, PlaneBuffer& buffer);

 private:
  Planes DecodeTile(std::span<const uint8_t> stored, int planes, Size size, TileContent content);

  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  PlaneBuffer tile_;
  PlaneBuffer numbers_;
};

}  // namespace seekless::image
