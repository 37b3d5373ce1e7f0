// zstd frames.
#pragma once

#include <cstdint>
#include <vector>

#include "format/bytes.h"

namespace seekless::format {

void Compress(Bytes raw, std::vector<uint8_t>& out);

// Throws CorruptDataError unless the frame holds exactly `raw_bytes`, which the caller has checked against a limit.
void Decompress(Bytes frame, size_t raw_bytes, std::vector<uint8_t>& out);

}  // namespace seekless::format
