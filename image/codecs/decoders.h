// What the decoders of the formats share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "image/codecs/file_format.h"
#include "image/cost.h"
#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// Answers of BeyondPlainPixels that several formats give.
inline constexpr std::string_view kHoldsPalette = "indices into a palette";
inline constexpr std::string_view kHoldsOtherDepth = "numbers of another depth than 8 bits";
inline constexpr std::string_view kHoldsTransparency = "transparency";
inline constexpr std::string_view kHoldsFurtherImages = "further frames or pages";

// Each throws CorruptDataError.
[[noreturn]] void RefuseJpegAsMask();
[[noreturn]] void RefuseColoursAsMask();
[[noreturn]] void RefuseMaskInAlpha();
// The first of dense planes. Refuses them unless the others equal it, or are all zero.
Planes OnlyPlaneOfIndices(Planes dense);
// Whether each of the dense planes has one value throughout.
bool IsBlank(const Planes& dense);

template <typename Kind>
std::unique_ptr<PartDecoder> MakePartDecoder() {
  return std::make_unique<Kind>();
}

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

// Like substr, but empty where `at` is out of range.
inline std::string_view Clipped(std::string_view bytes, size_t at, size_t count = std::string_view::npos) {
  return bytes.substr(std::min(at, bytes.size()), count);
}

// Zero where it is out of range.
inline uint32_t NumberAt(std::string_view bytes, size_t at, size_t count, bool big_endian) {
  const std::string_view field = Clipped(bytes, at, count);
  return field.size() < count ? 0 : LoadUnsigned(reinterpret_cast<const uint8_t*>(field.data()), count, big_endian);
}

inline constexpr std::string_view kExifSignature("Exif\0\0", 6);

}  // namespace seekless::image
