// JPEG markers, and the byte stuffing that keeps them out of the entropy-coded data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace seekless::image {

inline constexpr uint8_t kMarkerPrefix = 0xFF;

enum JpegMarker : uint8_t {
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kProgressiveFrame = 0xC2,
  kHuffmanTables = 0xC4,
  kFirstRestart = 0xD0,
  kStartOfImage = 0xD8,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kQuantizationTables = 0xDB,
  kRestartInterval = 0xDD,
  kFirstApplicationSegment = 0xE0,
  kExifSegment = 0xE1,  // XMP too
  kProfileSegment = 0xE2,
  kAdobeSegment = 0xEE,
  kLastApplicationSegment = 0xEF,
  kComment = 0xFE,
};

// The marker that follows restart interval `interval`, counted from 0.
constexpr uint8_t RestartMarker(int interval) { return kFirstRestart + interval % 8; }

// Advances `bytes` past the next marker and returns its code, or 0 if there is none.
uint8_t TakeMarker(std::span<const uint8_t>& bytes);

// Advances `bytes` to the next marker that is not a restart marker, or to their end, and returns what it passes.
std::span<const uint8_t> TakeScanData(std::span<const uint8_t>& bytes);

struct Segment {
  uint8_t marker = 0;
  std::span<const uint8_t> body;
};

// Advances `bytes` past the next marker and the length and body that follow it. Returns nothing if they do not fit.
std::optional<Segment> TakeSegment(std::span<const uint8_t>& bytes);

// Advances `bytes` to the next marker, or to their end, and copies what it passes to `out` without the stuffed zeros.
// `out` has room for all of `bytes`. Returns how many bytes of it now hold data.
size_t TakeCodedData(std::span<const uint8_t>& bytes, uint8_t* out);

}  // namespace seekless::image
