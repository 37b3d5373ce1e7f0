// How the classes or tags of several packs become one list, in a merge and in a list of packs alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace seekless::format {

// Unicode's composed form, in which names are compared. macOS writes an accent apart from its letter, and most programs
// do not. A name that is not UTF-8 stays as it is.
std::string Composed(std::string_view name);

// Adds the names that `all` lacks at its end, and returns the place of each of `names` there. Two names may be the
// same, as ImageNet's cranes are, and only their places then tell them apart. Where those differ, it throws a
// UsageError that names `owner`, which is printable.
std::vector<int32_t> JoinNames(std::vector<std::string>& all, const std::vector<std::string>& names,
                               const std::string& owner);

}  // namespace seekless::format
