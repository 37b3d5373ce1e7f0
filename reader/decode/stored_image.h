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

}  // namespace seekless::reader
