#include "image/codecs/codecs.h"

#include <cerrno>
#include <new>
#include <string_view>

#include "image/codecs/decoders.h"
#include "image/codecs/tiled_image.h"
#include "image/jpeg/libjpeg.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

struct FileFormat {
  Planes (*decode)(std::span<const uint8_t> file, PlaneBuffer& buffer);
  DecodingCost (*cost)(std::span<const uint8_t> file);
};

FileFormat FormatOf(Codec codec, std::span<const uint8_t> file) {
  if (SniffCodec(file) != codec) throw CorruptDataError("the file does not begin as its image format must");
  switch (codec) {
    case Codec::kJpeg:
      return {[](std::span<const uint8_t> jpeg, PlaneBuffer& buffer) { return DecodeJpeg(jpeg, buffer); }, CostOfJpeg};
    case Codec::kPng:
      return {DecodePng, CostOfPng};
    case Codec::kWebp:
      return {DecodeWebp, CostOfWebp};
    case Codec::kBmp:
      return {DecodeBmp, CostOfBmp};
    case Codec::kTiff:
      return {DecodeTiff, CostOfTiff};
    case Codec::kPnm:
      return {DecodePnm, CostOfPnm};
    case Codec::kGif:
      return {DecodeGif, CostOfGif};
    case Codec::kTiles:
      return {DecodeTiledImage, CostOfTiledImage};
  }
  throw CorruptDataError("unknown image format");
}

}  // namespace

std::optional<Codec> SniffCodec(std::span<const uint8_t> file) {
  using std::string_view_literals::operator""sv;
  const std::string_view head = AsChars(file);
  const auto is_one_of = [&](size_t at, std::string_view choices) {
    return at < head.size() && choices.find(head[at]) != std::string_view::npos;
  };
  if (head.starts_with("\xFF\xD8\xFF")) return Codec::kJpeg;
  if (head.starts_with("\x89PNG\r\n\x1A\n")) return Codec::kPng;
  if (head.starts_with("RIFF") && head.size() >= 12 && head.substr(8, 4) == "WEBP") return Codec::kWebp;
  if (head.starts_with("GIF87a") || head.starts_with("GIF89a")) return Codec::kGif;
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (head.starts_with(magic)) return Codec::kTiff;
  }
  if (head.starts_with(kTiledImageMagic)) return Codec::kTiles;
  if (head.starts_with("BM")) return Codec::kBmp;
  if (head.starts_with('P') && is_one_of(1, "123456") && is_one_of(2, " \t\n\v\f\r#")) return Codec::kPnm;
  return std::nullopt;
}

Planes DecodeWhole(Codec codec, std::span<const uint8_t> file, PlaneBuffer& buffer) {
  errno = 0;
  try {
    return FormatOf(codec, file).decode(file, buffer);
  } catch (const CorruptDataError&) {
    // Most of the libraries report a failed allocation as they do a bad file.
    if (errno == ENOMEM) throw std::bad_alloc();
    throw;
  }
}

DecodingCost CostOfDecoding(Codec codec, std::span<const uint8_t> file) {
  try {
    return FormatOf(codec, file).cost(file);
  } catch (const CorruptDataError&) {
    return {};
  }
}

}  // namespace seekless::image
