// The first half of the shuffle: from the sources, in physical order, into the buckets.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "converter/part.h"
#include "converter/shuffle/shard_assignment.h"
#include "converter/shuffle/spool.h"
#include "converter/source/source.h"
#include "format/manifest.h"

namespace seekless::converter {

// Gets the images that this call has dealt with, and the bytes that it and earlier ones have.
using StageProgress = std::function<void(uint64_t images, uint64_t bytes)>;

struct ScatterSettings {
  format::Packing packing;
  Part part;
  int threads = 1;
  uint64_t thread_bytes = 0;  // an image that takes more to decode is large
  // Half for files that wait for a thread, and half for records that wait for a checkpoint. Large images take from
  // both.
  uint64_t memory_bytes = 0;
  std::chrono::milliseconds checkpoint_interval{};
  const Routes* routes = nullptr;            // without them, every image is wanted
  Treatment treatment = Treatment::kImage;   // and then gets this
  uint64_t most_unsaved_bytes = UINT64_MAX;  // if half of the memory is more
};

// Completes the spool, passing over what it holds already. Of a streamed source without routes it keeps an entry for
// every file, so that the listing can be made afterwards.
void Scatter(const Sources& sources, const ShardAssignment& assignment, const ScatterSettings& settings, Spool& spool,
             const StageProgress& progress);

}  // namespace seekless::converter
