// A conversion's options, checked, and what follows from them.
#pragma once

#include <cstdint>

#include "converter/labels/inputs.h"
#include "converter/part.h"
#include "converter/source/source.h"
#include "converter/workspace/plan.h"
#include "format/manifest.h"
#include "seekless/convert.h"

namespace seekless::converter {

struct Settings {
  format::Path pack;  // with no slash at its end
  format::Packing packing;
  Part part;
  int threads = 1;
};

// Throws UsageError for options that cannot work.
Settings CheckOptions(const ConvertOptions& options);

// It follows from the sources' size alone, so it is known before they are read. Throws UsageError for too many.
uint32_t CountShards(const Sources& sources, uint64_t shard_bytes);

Plan MakePlan(const Settings& settings, const Sources& sources, const LabelInputs& inputs);

// What is left of `memory_bytes` for images, beside the program, the listing of this many files and the threads.
uint64_t MemoryForImages(uint64_t memory_bytes, uint64_t files, int threads);

}  // namespace seekless::converter
