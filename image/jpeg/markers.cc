#include "image/jpeg/markers.h"

#include <cstring>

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

std::span<const uint8_t> TakeScanData(std::span<const uint8_t>& bytes) {
  const std::span<const uint8_t> all = bytes;
  while (bytes.size() >= 2) {
    const auto* prefix = static_cast<const uint8_t*>(std::memchr(bytes.data(), kMarkerPrefix, bytes.size() - 1));
    if (prefix == nullptr) break;
    bytes = bytes.subspan(prefix - bytes.data());
    const uint8_t code = bytes[1];
    if (code != 0 && code != kMarkerPrefix && (code < kFirstRestart || code >= kStartOfImage)) {
      return all.first(all.size() - bytes.size());
    }
    bytes = bytes.subspan(1);
  }
  bytes = {};
  return all;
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
