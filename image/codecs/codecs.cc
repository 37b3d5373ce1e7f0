#include "image/codecs/codecs.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <string_view>

#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {

extern const FileFormat kJpegFormat, kPngFormat, kWebpFormat, kBmpFormat, kTiffFormat, kPnmFormat, kGifFormat,
    kTilesFormat, kTiledBandsFormat;

namespace {

constexpr std::array kFormats = {&kJpegFormat, &kPngFormat, &kWebpFormat,  &kBmpFormat,       &kTiffFormat,
                                 &kPnmFormat,  &kGifFormat, &kTilesFormat, &kTiledBandsFormat};
static_assert(kFormats.size() == static_cast<size_t>(kLastCodec));

const FileFormat& CheckedFormatOf(Codec codec, std::span<const uint8_t> file) {
  if (SniffCodec(file) != codec) throw CorruptDataError("the file does not begin as its image format must");
  return FormatOf(codec);
}

// Most of the libraries report a failed allocation as they do a bad file.
template <typename Decode>
auto TellingLackOfMemory(const Decode& decode) {
  errno = 0;
  try {
    return decode();
  } catch (const CorruptDataError&) {
    if (errno == ENOMEM) throw std::bad_alloc();
    throw;
  }
}

}  // namespace

const FileFormat& FormatOf(Codec codec) {
  const auto found = std::ranges::find(kFormats, codec, &FileFormat::codec);
  if (found == kFormats.end()) throw CorruptDataError("unknown image format");
  return **found;
}

bool IsImageExtension(std::string_view extension) {
  for (const FileFormat* format : kFormats) {
    for (std::string_view rest = format->extensions; !rest.empty();) {
      const std::string_view first = rest.substr(0, rest.find(' '));
      if (first == extension) return true;
      rest = Clipped(rest, first.size() + 1);
    }
  }
  return false;
}

std::optional<Codec> SniffCodec(std::span<const uint8_t> file) {
  for (const FileFormat* format : kFormats) {
    if (format->begins_file(AsChars(file))) return format->codec;
  }
  return std::nullopt;
}

Planes DecodeWhole(Codec codec, std::span<const uint8_t> file, PlaneBuffer& buffer) {
  return TellingLackOfMemory([&] { return CheckedFormatOf(codec, file).decode_whole(file, buffer); });
}

BandInfo DescribeBands(Codec codec, std::span<const uint8_t> file) {
  const auto describe_bands = CheckedFormatOf(codec, file).describe_bands;
  return describe_bands != nullptr ? TellingLackOfMemory([&] { return describe_bands(file); }) : BandInfo();
}

Bands DecodeBands(Codec codec, std::span<const uint8_t> file, PlaneBuffer& buffer) {
  return TellingLackOfMemory([&] { return CheckedFormatOf(codec, file).decode_bands(file, buffer); });
}

DecodingCost CostOfDecoding(Codec codec, std::span<const uint8_t> file) {
  try {
    return CheckedFormatOf(codec, file).cost_of_decoding(file);
  } catch (const CorruptDataError&) {
    return {};
  }
}

std::string_view BeyondPlainPixels(Codec codec, std::span<const uint8_t> file) {
  const auto beyond_plain_pixels = FormatOf(codec).beyond_plain_pixels;
  return beyond_plain_pixels != nullptr ? beyond_plain_pixels(file) : "a coding of its own";
}

}  // namespace seekless::image
