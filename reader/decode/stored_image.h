#pragma once

#include <cstdint>
#include <vector>

#include "format/record.h"
#include "image/decoder.h"

namespace seekless::reader {

// Refers to the record's bytes, or to `scratch` where they are compressed.
inline image::EncodedImage StoredImage(const format::Record& record, std::vector<uint8_t>& scratch) {
  return {record.codec, record.size, record.orientation, record.File(scratch), record.entry_points};
}

// All the bytes that the record was parsed from. Its body starts with the path and ends with the data.
inline format::Bytes StoredBytes(const format::Record& record) {
  return {reinterpret_cast<const uint8_t*>(record.path.data()) - format::kRecordHeaderBytes,
          record.data.data() + record.data.size()};
}

}  // namespace seekless::reader
