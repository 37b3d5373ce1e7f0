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
    kTilesFormat;

namespace {

constexpr std::array kFormats = {&kJpegFormat, &kPngFormat, &kWebpFormat, &kBmpFormat,
                                 &kTiffFormat, &kPnmFormat, &kGifFormat,  &kTilesFormat};
static_assert(kFormats.size() == static_cast<size_t>(kLastCodec));

const FileFormat& CheckedFormatOf(Codec codec, std::span<const uint8_t> file) {
  if (SniffCodec(file) != codec) throw CorruptDataError("the file does not begin as its image format must");
  return FormatOf(codec);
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
  errno = 0;
  try {
    return CheckedFormatOf(codec, file).decode_whole(file, buffer);
  } catch (const CorruptDataError&) {
    // Most of the libraries report a failed allocation as they do a bad file.
    if (errno == ENOMEM) throw std::bad_alloc();
    throw;
  }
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
