// What a fuzz target defines, and what it may use.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "format/bytes.h"

namespace seekless::fuzz {

using format::Bytes;
using Buffer = std::vector<uint8_t>;

// Valid inputs to start from.
std::vector<Buffer> Seeds();
// Catches only the exceptions that the code under test documents. Any other is a finding.
void Fuzz(Bytes input);

// Ends the run with a finding unless `holds`.
void Require(bool holds, std::string_view what);

// From now on, `new` throws std::bad_alloc for more than this. Image decoders may rightly ask for hundreds of
// megabytes, and filling those would take most of the run.
void LimitAllocations(size_t bytes);

inline Buffer ToBuffer(Bytes bytes) { return {bytes.begin(), bytes.end()}; }
inline Buffer ToBuffer(std::string_view text) { return ToBuffer(format::AsBytes(text)); }

}  // namespace seekless::fuzz
