// Several packs' shards, numbered on from one pack to the next.
#pragma once

#include <memory>
#include <vector>

#include "format/index.h"
#include "system/volume.h"

namespace seekless::format {

// It holds no manifest and no index.
std::shared_ptr<const system::Volume> JoinVolumes(const std::vector<std::shared_ptr<const Index>>& packs);

}  // namespace seekless::format
