// Lists for people to read, however long they are.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace seekless::tools {

// The lines of a list of `count` entries. Of a long list, it gives the first few with each cause and counts the others,
// and its last line is `where_all_are`.
std::vector<std::string> AbridgedLines(size_t count, const std::function<std::string_view(size_t)>& cause_of,
                                       const std::function<std::string(size_t)>& line_of,
                                       const std::string& where_all_are);

}  // namespace seekless::tools
