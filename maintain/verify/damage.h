// Puts damage into words.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "maintain/verify/scan_file.h"

namespace seekless::maintain {

// Runs `read`, and returns the cause if it meets a file that is missing, corrupt or on bad sectors. Other errors, such
// as a lack of permission, say nothing about the data and pass through.
std::optional<std::string> DamageOf(const std::function<void()>& read);

std::string DescribeRanges(std::span<const ByteRange> ranges);  // "bytes 0 to 99, 200 to 299"
std::string DescribeUnreadable(std::span<const ByteRange> ranges);
std::string DescribeWrongLength(uint64_t bytes, uint64_t expected);

}  // namespace seekless::maintain
