#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace seekless::internal {

// The place in `paths` of the image that each name means, by the rules for a label file's rows. Throws UsageError for a
// name that fits no image, or two.
std::vector<int64_t> FindNames(std::vector<std::string> paths, const std::vector<std::string>& names);

}  // namespace seekless::internal
