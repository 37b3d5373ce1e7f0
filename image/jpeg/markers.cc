#include "image/jpeg/markers.h"

namespace seekless::image {

uint8_t TakeMarker(std::span<const uint8_t>& bytes) {
  for (size_t i = 1; i < bytes.size(); ++i) {
    const uint8_t code = bytes[i];
    if (bytes[i - 1] == kMarkerPrefix && code != 0 && code != kMarkerPrefix) {
      bytes = bytes.subspan(i + 1);
      return code;
    }
  }
  return 0;
}

std::optional<Segment> TakeSegment(std::span<const uint8_t>& bytes) {
  const uint8_t marker = TakeMarker(bytes);
  if (marker == 0 || bytes.size() < 2) return std::nullopt;
  const size_t length = bytes[0] << 8 | bytes[1];
  if (length < 2 || length > bytes.size()) return std::nullopt;
  const Segment segment{marker, bytes.subspan(2, length - 2)};
  bytes = bytes.subspan(length);
  return segment;
}

}  // namespace seekless::image
