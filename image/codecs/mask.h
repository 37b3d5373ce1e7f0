// Masks: images whose pixels are indices, and never colours.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/planes.h"

namespace seekless::image {

// Decodes a PNG, GIF, BMP or TIFF to one plane, or from 16 bits to a plane of low bytes and one of high bytes. Throws
// as DecodeWhole does, and also for a file that is lossy, is in true colour, or varies only in alpha. RGB will do if it
// is grey, or only red.
Planes DecodeMask(std::span<const uint8_t> file, PlaneBuffer& buffer);

// A grey PNG from which DecodeMask gives these planes.
std::vector<uint8_t> EncodeMaskAsPng(const Planes& mask);

// Each pixel of `out` takes the one under its centre.
void ResizeMask(const Planes& mask, const Planes& out);

}  // namespace seekless::image
