// Whole JPEGs through libjpeg-turbo, which decodes what the region decoder does not take and is the check on the rest.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/cost.h"
#include "image/planes.h"

namespace seekless::image {

// libjpeg-turbo's quickest Huffman decoder turns a bad code into zero without a word.
enum class HuffmanCodes { kCheck, kAlreadyChecked };

// Decodes to three planes in `buffer`, as Pillow's convert("RGB") does. Throws CorruptDataError, with the cause alone,
// for a file that is damaged, has more than kMaxJpegScans scans or, before allocating, more than kMaxPixels pixels.
Planes DecodeJpeg(std::span<const uint8_t> file, PlaneBuffer& buffer, HuffmanCodes codes = HuffmanCodes::kCheck);

// Whether libjpeg accepts all that comes before the first scan, and takes the image for grey or for YCbCr with three
// distinct components.
bool HasUsualHeader(std::span<const uint8_t> file);

// What DecodeJpeg will take. Throws CorruptDataError for a header that it refuses.
DecodingCost CostOfJpeg(std::span<const uint8_t> file);

// A baseline JPEG of one or three planes that the region decoder takes.
std::vector<uint8_t> EncodeJpeg(const Planes& image, int quality);

// The coefficients of a JPEG that DecodeJpeg accepts, in one Huffman-coded sequential scan. Empty if libjpeg fails.
std::vector<uint8_t> RewriteJpeg(std::span<const uint8_t> file);

// The name and version of the library behind EncodeJpeg and RewriteJpeg, which a pack records.
const char* JpegEncoderVersion();

}  // namespace seekless::image
