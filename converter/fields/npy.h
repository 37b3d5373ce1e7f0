// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/bytes.h"
#include "seekless/fields.h"

namespace seekless::converter {

// Gives little-endian numbers in C order, however the file has them. Throws CorruptDataError with the cause alone.
Array ParseNpy(format::Bytes file);

std::vector<uint8_t> EncodeNpy(const Array& array);

// As Python prints a tuple.
std::string DescribeShape(const std::vector<int64_t>& shape);

}  // namespace seekless::converter
