// A sample's values as files that other programs read, and that the converter takes again.
// All throw CorruptDataError with the cause alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/manifest.h"
#include "format/record.h"

namespace seekless::maintain {

// The stored file, or a PNG for tiles. It may refer to `scratch`.
format::Bytes FileOfImage(const format::Record& record, std::vector<uint8_t>& scratch);

// Where a mask, a second image or an array goes that did not come from a file. Empty for the other kinds.
std::string PathOfValue(const format::Description& description, size_t number, const format::Record& record);

// For field `number`, which came from files or has such a path: a PNG for a mask, YOLO's form for boxes, and so on.
std::vector<uint8_t> FileOfValue(const format::Description& description, size_t number, const format::Record& record);

// A line of JSON with the image's path, any class, and the other fields. Empty if there are none.
std::string LineOfValues(const format::Description& description, const format::Record& record);

}  // namespace seekless::maintain
