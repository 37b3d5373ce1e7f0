// The limits on a source. docs/reference/packing.md states each of them.
#pragma once

#include <cstdint>

#include "format/limits.h"

namespace seekless::converter {

inline constexpr int kMaxArchiveDepth = 3;  // the outermost included
inline constexpr size_t kMaxSourcePathBytes = 4096;
inline constexpr size_t kMaxClassNumberBytes = 64;
// Folders that all link to each other have factorially many paths without a cycle.
inline constexpr uint32_t kMaxPathsToFolder = 2048;

static_assert(format::kMaxFileBytes == 512 << 20);
inline constexpr const char* kFileTooLarge = "the file is over the limit of 512 MiB";
static_assert(format::kMaxRecordBytes == 576 << 20);
inline constexpr const char* kSampleTooLarge = "with its fields, it is over the limit of 576 MiB";

}  // namespace seekless::converter
