// Several packs, read as one.
#pragma once

#include <memory>
#include <vector>

#include "format/index.h"

namespace seekless::format {

// Each pack's ids and shards follow those of the one before. Classes and tags merge by name, in the order in which they
// are met, and the fields are those that all packs have alike. Throws UsageError if there are too many ids or no packs.
std::shared_ptr<const Index> JoinIndexes(const std::vector<std::shared_ptr<const Index>>& packs);

}  // namespace seekless::format
