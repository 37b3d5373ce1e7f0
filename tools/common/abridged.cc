#include "common/abridged.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/units.h"

namespace seekless::tools {
namespace {

constexpr size_t kMostEntriesInFull = 50;
constexpr size_t kMostCauses = 16;
constexpr size_t kLinesForEachCause = 5;

struct CauseGroup {
  std::string_view cause;
  std::vector<std::string> lines;
  uint64_t more = 0;
};

}  // namespace

std::vector<std::string> AbridgedLines(size_t count, const std::function<std::string_view(size_t)>& cause_of,
                                       const std::function<std::string(size_t)>& line_of,
                                       const std::string& where_all_are) {
  std::vector<std::string> lines;
  if (count <= kMostEntriesInFull) {
    for (size_t i = 0; i < count; ++i) lines.push_back(line_of(i));
    return lines;
  }
  std::vector<CauseGroup> groups;
  const auto group_of = [&](size_t i) { return std::ranges::find(groups, cause_of(i), &CauseGroup::cause); };
  // A list's ends matter most: it starts with a damaged manifest or shard, and ends with damaged archives.
  for (size_t i = 0; i < count && groups.size() < kMostCauses / 2; ++i) {
    if (group_of(i) == groups.end()) groups.push_back({cause_of(i)});
  }
  const size_t from_start = groups.size();
  for (size_t i = count; i-- > 0 && groups.size() < kMostCauses;) {
    if (group_of(i) == groups.end()) groups.insert(groups.begin() + from_start, {cause_of(i)});
  }
  uint64_t with_other_causes = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto group = group_of(i);
    if (group == groups.end()) {
      ++with_other_causes;
    } else if (group->lines.size() < kLinesForEachCause) {
      group->lines.push_back(line_of(i));
    } else {
      ++group->more;
    }
  }
  for (const CauseGroup& group : groups) {
    lines.insert(lines.end(), group.lines.begin(), group.lines.end());
    if (group.more > 0) lines.push_back(fmt::format("  and {} more with this cause", FormatCount(group.more)));
  }
  if (with_other_causes > 0) {
    lines.push_back(fmt::format("  and {} more with other causes", FormatCount(with_other_causes)));
  }
  if (lines.size() != count) lines.push_back(where_all_are);
  return lines;
}

}  // namespace seekless::tools
