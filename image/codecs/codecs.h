// Whole-image decoding and encoding through the reference libraries.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/codecs/cost.h"
#include "image/planes.h"
#include "seekless/internal/codec.h"
#include "seekless/types.h"

namespace seekless::image {

inline constexpr int64_t kMaxPixels = 180'000'000;
inline constexpr int kMaxJpegSide = 65500;
inline constexpr int kMaxJpegScans = 500;

// The codec that the file's first bytes announce.
std::optional<Codec> SniffCodec(std::span<const uint8_t> file);

// Decodes the first frame to three planes in `buffer`, as Pillow's convert("RGB") does. Throws CorruptDataError, with
// the cause alone, for a damaged file or, before allocating, for one over a limit, and std::bad_alloc without memory.
Planes DecodeWhole(Codec codec, std::span<const uint8_t> file, PlaneBuffer& buffer);

// Of DecodeWhole, from the header alone. All zero for a header that it refuses.
DecodingCost CostOfDecoding(Codec codec, std::span<const uint8_t> file);

// The orientation, 1 to 8, that Pillow's exif_transpose would apply to DecodeWhole's result. Broken EXIF gives 1.
int ExifOrientation(Codec codec, std::span<const uint8_t> file);

// A baseline JPEG of one or three planes that the region decoder takes.
std::vector<uint8_t> EncodeJpeg(const Planes& image, int quality);

// The coefficients of a JPEG that DecodeWhole accepts, in one Huffman-coded sequential scan. Empty if that cannot be.
std::vector<uint8_t> RewriteJpeg(std::span<const uint8_t> file);

// The name and version of the library behind those two, which a pack records if it uses them.
const char* JpegEncoderVersion();

std::vector<uint8_t> EncodePng(const Planes& image);

}  // namespace seekless::image
