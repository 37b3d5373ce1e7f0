#pragma once

#include <memory>

#include "seekless/store.h"
#include "system/volume.h"

namespace seekless::format {

// Puts a public Store, where each call may cost a round trip, behind the seam that the rest reads through. Shards are
// read just as asked. The manifest and the index, which are parsed in many small reads, are fetched in large pieces.
std::shared_ptr<const system::Volume> MakeRemoteVolume(std::shared_ptr<const Store> store);

}  // namespace seekless::format
