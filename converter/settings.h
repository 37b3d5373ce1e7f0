// A conversion's options, checked, and what follows from them.
#pragma once

#include <cstdint>

#include "converter/fields/field_inputs.h"
#include "converter/labels/inputs.h"
#include "converter/part.h"
#include "converter/source/source.h"
#include "converter/workspace/terms.h"
#include "format/manifest.h"
#include "seekless/convert.h"

namespace seekless::converter {

struct Settings {
  Path pack;  // with no slash at its end
  format::Packing packing;
  Part part;
  uint64_t memory_bytes = 0;
  int threads = 1;
  uint64_t thread_bytes = 0;  // that each may keep for decoding; a larger image waits until it has room
};

// Throws UsageError for options that cannot work. `spare_memory_bytes` is the machine's, or 0 if that is unknown.
Settings CheckOptions(const ConvertOptions& options, uint64_t spare_memory_bytes);

// It follows from the sources' size alone, so it is known before they are read. Throws UsageError for too many.
uint32_t CountShards(const Sources& sources, uint64_t shard_bytes);
// The same from a listing, where only some of the sources' files are packed.
uint32_t CountShards(const Listing& listing, uint64_t shard_bytes);

// Whether the listing decides which files are read, and where each goes. A caller's samples cannot be listed first.
bool IsListedFirst(const Sources& sources, const FieldInputs& fields, bool is_append);

// `growing` is null except in an append.
Terms MakeTerms(const Settings& settings, const Sources& sources, const LabelInputs& inputs, const FieldInputs& fields,
                const format::Manifest* growing);

// What is left of `memory_bytes` for images, beside the program, the listing of this many files and what is `reserved`.
uint64_t MemoryForImages(uint64_t memory_bytes, uint64_t files, uint64_t reserved_bytes);

}  // namespace seekless::converter
