// A file that says which source files the buckets hold since the checkpoint before. Only this release reads it.
#pragma once

#include <cstdint>
#include <vector>

#include "converter/source/source.h"
#include "format/bytes.h"

namespace seekless::converter {

// Where a prepared record lies among the buckets.
struct SpoolPlace {
  uint32_t bucket = 0;
  uint32_t bytes = 0;  // 0 for a file without a record
  uint64_t offset = 0;
  uint64_t checksum = 0;  // RecordChecksum
};

struct CheckpointEntry {
  SourceFile file;  // a rejected image has its cause in `text`
  SpoolPlace place;
};

struct Checkpoint {
  std::vector<CheckpointEntry> entries;
  bool is_last = false;
};

std::vector<uint8_t> EncodeCheckpoint(const Checkpoint& checkpoint);

// Throws CorruptDataError with the cause alone.
Checkpoint ParseCheckpoint(format::Bytes bytes);

}  // namespace seekless::converter
