// Whole-image JPEG decoding through libjpeg-turbo: the fallback, and the oracle for the region decoder.
#pragma once

#include <cstdint>
#include <span>

#include "image/codecs/cost.h"
#include "image/planes.h"

namespace seekless::image {

// libjpeg-turbo's quickest Huffman decoder turns a bad code into zero without a word.
enum class HuffmanCodes { kCheck, kAlreadyChecked };

// Decodes to three planes in `buffer`, as Pillow's convert("RGB") does. Throws CorruptDataError, with the cause alone,
// for a file that is damaged, has more than kMaxJpegScans scans or, before allocating, more than kMaxPixels pixels.
Planes DecodeJpeg(std::span<const uint8_t> file, PlaneBuffer& buffer, HuffmanCodes codes = HuffmanCodes::kCheck);

// Of DecodeJpeg. Throws as it does, for the header.
DecodingCost CostOfJpeg(std::span<const uint8_t> file);

}  // namespace seekless::image
