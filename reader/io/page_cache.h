// What the kernel's page cache holds of a file.
#pragma once

#include <cstdint>

#include "system/file.h"

namespace seekless::reader {

enum class Residency {
  kWhole,
  kNotWhole,
  kNotWholeAndSought,  // finding that out took a read from the disk
};

// The kernel tells only those who own the file or may write to it. For others a few pages are tried, until one is
// missing. `file` has no read-ahead.
Residency ResidencyOf(const system::File& file, uint64_t begin, uint64_t end);

}  // namespace seekless::reader
