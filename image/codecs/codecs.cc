#include "image/codecs/codecs.h"

#include <string_view>

#include "image/codecs/decoders.h"
#include "image/jpeg/libjpeg.h"
#include "seekless/error.h"

namespace seekless::image {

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
  if (head.starts_with("BM")) return Codec::kBmp;
  if (head.starts_with('P') && is_one_of(1, "123456") && is_one_of(2, " \t\n\v\f\r#")) return Codec::kPnm;
  return std::nullopt;
}

Planes DecodeWhole(Codec codec, std::span<const uint8_t> file, PlaneBuffer& buffer) {
  if (SniffCodec(file) != codec) throw CorruptDataError("the file does not begin as its image format must");
  switch (codec) {
    case Codec::kJpeg:
      return DecodeJpeg(file, buffer);
    case Codec::kPng:
      return DecodePng(file, buffer);
    case Codec::kWebp:
      return DecodeWebp(file, buffer);
    case Codec::kBmp:
      return DecodeBmp(file, buffer);
    case Codec::kTiff:
      return DecodeTiff(file, buffer);
    case Codec::kPnm:
      return DecodePnm(file, buffer);
    case Codec::kGif:
      return DecodeGif(file, buffer);
  }
  throw CorruptDataError("unknown image format");
}

}  // namespace seekless::image
