// Finds the orientation in an image's EXIF data or, failing that, in its XMP data.
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "image/codecs/codecs.h"
#include "image/codecs/decoders.h"
#include "image/jpeg/markers.h"

namespace seekless::image {
namespace {

constexpr std::string_view kExifSignature("Exif\0\0", 6);

struct ImageMetadata {
  std::string exif;
  std::string_view xmp;
};

// Like substr, but empty where `at` is out of range.
std::string_view Clipped(std::string_view bytes, size_t at, size_t count = std::string_view::npos) {
  return bytes.substr(std::min(at, bytes.size()), count);
}

// Zero where it is out of range.
uint32_t NumberAt(std::string_view bytes, size_t at, size_t count, bool big_endian) {
  const std::string_view field = Clipped(bytes, at, count);
  return field.size() < count ? 0 : LoadUnsigned(reinterpret_cast<const uint8_t*>(field.data()), count, big_endian);
}

ImageMetadata JpegMetadata(std::string_view file) {
  ImageMetadata found;
  for (size_t at = file.find('\xFF'); at < file.size(); at = file.find('\xFF', at)) {
    const uint32_t marker = NumberAt(file, ++at, 1, true);
    if (marker == kStartOfScan) break;
    const bool has_segment =
        marker >= kBaselineFrame && marker != kMarkerPrefix && (marker < kFirstRestart || marker > kEndOfImage);
    if (!has_segment) continue;
    const size_t length = NumberAt(file, at + 1, 2, true);
    const std::string_view segment = Clipped(Clipped(file, at + 1, length), 2);
    if (marker == kExifSegment && segment.starts_with(kExifSignature))
      found.exif += segment.substr(kExifSignature.size());
    if (marker == kExifSegment && segment.starts_with("http://ns.adobe.com/xap/1.0/")) found.xmp = segment;
    at += 1 + length;
  }
  return found;
}

// A chunk is a length, a name, the data and a checksum.
ImageMetadata PngMetadata(std::string_view file) {
  ImageMetadata found;
  for (size_t at = 8; at < file.size() && Clipped(file, at + 4, 4) != "IEND";) {
    const std::string_view name = Clipped(file, at + 4, 4);
    const std::string_view data = Clipped(file, at + 8, NumberAt(file, at, 4, true));
    if (name == "eXIf") found.exif = data;
    if ((name == "iTXt" || name == "tEXt") && data.starts_with("XML:com.adobe.xmp")) found.xmp = data;
    at += 12 + data.size();
  }
  return found;
}

// A chunk is a name, a length and the data, padded to an even length.
ImageMetadata WebpMetadata(std::string_view file) {
  ImageMetadata found;
  for (size_t at = 12; at < file.size();) {
    const std::string_view name = Clipped(file, at, 4);
    const std::string_view data = Clipped(file, at + 8, NumberAt(file, at + 4, 4, false));
    if (name == "EXIF" && found.exif.empty()) found.exif = data;
    if (name == "XMP " && found.xmp.empty()) found.xmp = data;
    at += 8 + data.size() + data.size() % 2;
  }
  return found;
}

// EXIF data is a TIFF file. Its first directory has 12-byte entries: tag, type, count and value.
std::optional<uint32_t> OrientationInExif(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint32_t kShort = 3, kLong = 4, kSignedShort = 8, kSignedLong = 9;
  while (exif.starts_with(kExifSignature)) exif.remove_prefix(kExifSignature.size());
  const bool big_endian = exif.starts_with("MM");
  if (!big_endian && !exif.starts_with("II")) return std::nullopt;
  const std::string_view directory = Clipped(exif, NumberAt(exif, 4, 4, big_endian));
  std::optional<uint32_t> orientation;
  for (size_t i = 0, entries = NumberAt(directory, 0, 2, big_endian); i < entries; ++i) {
    const std::string_view entry = Clipped(directory, 2 + 12 * i, 12);
    if (entry.size() < 12) break;
    if (NumberAt(entry, 0, 2, big_endian) != kOrientationTag) continue;
    const uint32_t type = NumberAt(entry, 2, 2, big_endian);
    const uint64_t count = NumberAt(entry, 4, 4, big_endian);
    const size_t bytes = type == kShort || type == kSignedShort ? 2 : type == kLong || type == kSignedLong ? 4 : 0;
    if (bytes == 0 || count == 0) continue;
    orientation = count * bytes <= 4 ? NumberAt(entry, 8, bytes, big_endian)
                                     : NumberAt(exif, NumberAt(entry, 8, 4, big_endian), bytes, big_endian);
  }
  return orientation;
}

uint32_t OrientationInXmp(std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (size_t at = xmp.find(kName); at != std::string_view::npos; at = xmp.find(kName, at + 1)) {
    const std::string_view rest = xmp.substr(at + kName.size());
    const size_t digit = rest.starts_with("=\"") ? 2 : rest.starts_with('>') ? 1 : rest.size();
    if (digit < rest.size() && rest[digit] >= '0' && rest[digit] <= '9') return rest[digit] - '0';
  }
  return 1;
}

}  // namespace

int ExifOrientation(Codec codec, std::span<const uint8_t> file) {
  // DecodeWhole has already applied a TIFF's orientation, and the other formats have none.
  const ImageMetadata metadata = codec == Codec::kJpeg   ? JpegMetadata(AsChars(file))
                                 : codec == Codec::kPng  ? PngMetadata(AsChars(file))
                                 : codec == Codec::kWebp ? WebpMetadata(AsChars(file))
                                                         : ImageMetadata{};
  const uint32_t orientation = OrientationInExif(metadata.exif).value_or(OrientationInXmp(metadata.xmp));
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

}  // namespace seekless::image
