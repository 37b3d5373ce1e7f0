// The table of image formats, and what can be asked of a file of any of them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "image/codecs/file_format.h"
#include "image/cost.h"
#include "image/jpeg/libjpeg.h"
#include "image/planes.h"
#include "seekless/internal/codec.h"
#include "seekless/types.h"

namespace seekless::image {

const FileFormat& FormatOf(Codec codec);

// Whether files of one of the formats have this extension, which is in lower case and begins with its dot.
bool IsImageExtension(std::string_view extension);

// The codec that the file's first bytes announce.
std::optional<Codec> SniffCodec(std::span<const uint8_t> file);

// Decodes the first frame to three planes in `buffer`, as Pillow's convert("RGB") does. Throws CorruptDataError, with
// the cause alone, for a damaged file or, before allocating, for one over a limit, and std::bad_alloc without memory.
Planes DecodeWhole(Codec codec, std::span<const uint8_t> file, PlaneBuffer& buffer);

// What DecodeWhole will take, from the header alone. All zero for a header that it refuses.
DecodingCost CostOfDecoding(Codec codec, std::span<const uint8_t> file);

// The bands that the file stores, from its header alone. Throws as DecodeWhole does.
BandInfo DescribeBands(Codec codec, std::span<const uint8_t> file);

// Decodes those bands, unchanged, into `buffer`. They must have no obstacle and not be plain, since DecodeWhole gives
// plain ones. Throws as DecodeWhole does.
Bands DecodeBands(Codec codec, std::span<const uint8_t> file, PlaneBuffer& buffer);

// What the file holds besides the 8-bit grey or RGB pixels that DecodeWhole gives, such as "transparency", or nothing.
// Metadata does not count. The file must be one that DecodeWhole accepts.
std::string_view BeyondPlainPixels(Codec codec, std::span<const uint8_t> file);

// The orientation, 1 to 8, that Pillow's exif_transpose would apply to DecodeWhole's result. Broken EXIF gives 1.
int ExifOrientation(Codec codec, std::span<const uint8_t> file);

}  // namespace seekless::image
