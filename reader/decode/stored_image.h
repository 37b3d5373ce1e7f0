#pragma once

#include <cstdint>
#include <vector>

#include "format/record.h"
#include "image/band_decoder.h"
#include "image/codecs/tiled_bands.h"
#include "image/decoder.h"

namespace seekless::reader {

// A thread that works on single samples frees its scratch memory after a larger image.
inline constexpr int64_t kMostPixelsToKeepScratchFor = 16 << 20;

// Refers to the record's bytes, or to `scratch` where they are compressed.
inline image::EncodedImage StoredImage(const format::Record& record, std::vector<uint8_t>& scratch) {
  return {record.codec, record.size, record.orientation, record.File(scratch), record.entry_points};
}

// For those who decode it themselves, and know no tiles.
inline std::vector<uint8_t> FileOfImage(const image::EncodedImage& image) {
  if (!IsTiled(image.codec)) return {image.data.begin(), image.data.end()};
  return image::FileOfTiles(image.data, {.is_compressed = false});
}

// All the bytes that the record was parsed from. Its body starts with the path and ends with the data.
inline format::Bytes StoredBytes(const format::Record& record) {
  return {reinterpret_cast<const uint8_t*>(record.path.data()) - format::kRecordHeaderBytes,
          record.data.data() + record.data.size()};
}

}  // namespace seekless::reader
