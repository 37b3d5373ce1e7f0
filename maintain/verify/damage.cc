#include "maintain/verify/damage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

namespace seekless::maintain {

std::optional<std::string> DamageOf(const std::function<void()>& read) {
  try {
    read();
    return std::nullopt;
  } catch (const CorruptDataError& error) {
    return error.what();
  } catch (const IoError& error) {
    if (error.code() == ENOENT) return "it is missing";
    if (system::IsMediaError(error)) return error.what();
    throw;
  }
}

std::string DescribeRanges(std::span<const ByteRange> ranges) {
  const size_t shown = std::min<size_t>(ranges.size(), 4);
  std::string text = "bytes";
  for (size_t i = 0; i < shown; ++i)
    text += fmt::format("{} {} to {}", i > 0 ? "," : "", ranges[i].begin, ranges[i].end - 1);
  if (shown < ranges.size()) text += fmt::format(" and {} more ranges", ranges.size() - shown);
  return text;
}

std::string DescribeUnreadable(std::span<const ByteRange> ranges) {
  return "the disk cannot read " + DescribeRanges(ranges);
}

std::string DescribeWrongLength(uint64_t bytes, uint64_t expected) {
  return fmt::format("{}: it has {} bytes instead of {}",
                     bytes < expected ? "it is cut short" : "it has trailing bytes", bytes, expected);
}

}  // namespace seekless::maintain
