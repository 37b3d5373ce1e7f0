// The decoder of each format behind DecodeWhole, and what they share.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "image/cost.h"
#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// These two are behind BeyondPlainPixels, and so are the answers that several formats give.
std::string_view BeyondPlainBmp(std::span<const uint8_t> file);
std::string_view BeyondPlainPnm(std::span<const uint8_t> file);
inline constexpr std::string_view kHoldsPalette = "indices into a palette";
inline constexpr std::string_view kHoldsOtherDepth = "numbers of another depth than 8 bits";
inline constexpr std::string_view kHoldsTransparency = "transparency";
inline constexpr std::string_view kHoldsFurtherImages = "further frames or pages";

Planes DecodePng(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeWebp(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeBmp(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeTiff(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodePnm(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeGif(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeTiledImage(std::span<const uint8_t> file, PlaneBuffer& buffer);

// Each throws CorruptDataError for a header that its decoder refuses.
DecodingCost CostOfPng(std::span<const uint8_t> file);
DecodingCost CostOfWebp(std::span<const uint8_t> file);
DecodingCost CostOfBmp(std::span<const uint8_t> file);
DecodingCost CostOfTiff(std::span<const uint8_t> file);
DecodingCost CostOfPnm(std::span<const uint8_t> file);
DecodingCost CostOfGif(std::span<const uint8_t> file);
DecodingCost CostOfTiledImage(std::span<const uint8_t> file);

// Those behind DecodeMask.
Planes DecodePngMask(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeGifMask(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeBmpMask(std::span<const uint8_t> file, PlaneBuffer& buffer);
Planes DecodeTiffMask(std::span<const uint8_t> file, PlaneBuffer& buffer);

// Each throws CorruptDataError.
[[noreturn]] void RefuseJpegAsMask();
[[noreturn]] void RefuseColoursAsMask();
[[noreturn]] void RefuseMaskInAlpha();
// The first of dense planes. Refuses them unless the others equal it, or are all zero.
Planes OnlyPlaneOfIndices(Planes dense);
// Whether each of the dense planes has one value throughout.
bool IsBlank(const Planes& dense);

using Palette = std::array<std::array<uint8_t, 3>, 256>;

// Throws CorruptDataError for a size that is empty or over kMaxPixels.
Size CheckedImageSize(std::string_view format, int64_t width, int64_t height);

// Fills row `y` of three planes from pixels of `step` bytes that begin with red, green and blue.
void SplitRgbRow(const uint8_t* pixels, int step, const Planes& out, int y);

// Fills three planes from the palette indices in the first.
void ExpandPalette(const Palette& palette, const Planes& image);

// Copies the first plane to the other two.
void ExpandGrey(const Planes& image);

inline std::string_view AsChars(std::span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The unsigned number in the first `count` bytes, which is at most 4.
inline uint32_t LoadUnsigned(const uint8_t* bytes, int count, bool big_endian) {
  uint32_t value = 0;
  for (int i = 0; i < count; ++i) value |= uint32_t{bytes[i]} << 8 * (big_endian ? count - 1 - i : i);
  return value;
}

}  // namespace seekless::image
