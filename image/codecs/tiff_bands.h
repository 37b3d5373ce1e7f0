// A TIFF's own numbers. Its bands may be interleaved, in planes or in pages.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/bands.h"

namespace seekless::image {

// Both do what DescribeBands and DecodeBands describe.
BandInfo DescribeTiffBands(std::span<const uint8_t> file);
Bands DecodeTiffBands(std::span<const uint8_t> file, PlaneBuffer& buffer);

// Whether releases up to 0.2.0 took the file for damaged, because of its many samples or its floats in colour.
bool IsTiffNewToReaders(std::span<const uint8_t> file);

// An uncompressed TIFF, whose bytes depend on nothing but the arguments.
std::vector<uint8_t> WriteTiff(const uint8_t* interleaved, Size size, const BandInfo& info);

}  // namespace seekless::image
