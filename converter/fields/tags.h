// Sets of tags in a table's cell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace seekless::converter {

// What may part tags. Of those that a column holds, the first counts, so "No Finding|Mass" is two tags.
inline constexpr std::string_view kTagSeparators = "|;, ";

// Whether the cell is a list as JSON, Python or NumPy prints one, which needs no separator.
bool IsListOfTags(std::string_view cell);

// The tags are composed, and none is empty.
std::vector<std::string> SplitTags(std::string_view cell, char separator);

// By number if all are whole numbers, and otherwise by their bytes.
void SortTagNames(std::vector<std::string>& names);

}  // namespace seekless::converter
