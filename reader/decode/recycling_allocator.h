#pragma once

#include <memory>

#include "seekless/batch.h"

namespace seekless::reader {

// Ordinary memory. It keeps returned buffers for reuse, since fresh pages fault and must be zeroed.
std::shared_ptr<BatchAllocator> MakeRecyclingAllocator(size_t max_spares);

}  // namespace seekless::reader
