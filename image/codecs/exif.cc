// Finds the orientation in an image's EXIF data or, failing that, in its XMP data.
#include <optional>
#include <string_view>

#include "image/codecs/codecs.h"
#include "image/codecs/decoders.h"

namespace seekless::image {
namespace {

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
  const auto find_metadata = FormatOf(codec).find_metadata;
  const ImageMetadata metadata = find_metadata != nullptr ? find_metadata(AsChars(file)) : ImageMetadata{};
  const uint32_t orientation = OrientationInExif(metadata.exif).value_or(OrientationInXmp(metadata.xmp));
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

}  // namespace seekless::image
