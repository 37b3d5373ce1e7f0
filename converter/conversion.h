// A whole conversion: list, label, scatter, gather and commit.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "seekless/convert.h"
#include "system/file.h"

namespace seekless::converter {

// Thresholds that change no byte of a pack. Tests lower them, to take the paths of a large dataset with a small one.
struct Tuning {
  // Listing a small archive first costs little, and finds a mistake in the labels before anything is written.
  uint64_t list_archives_below_bytes = 256 << 20;
  uint64_t most_image_memory_bytes = UINT64_MAX;
  // After which a part that holds the turn and shows no life counts as killed.
  std::chrono::milliseconds turn_patience{20'000};
  std::optional<bool> shares_io;  // see system::Crew; by default, as the disk likes
};

// Convert, with every write going through `fs`.
ConvertResult RunConversion(system::FileSystem& fs, const ConvertOptions& options, const Tuning& tuning = {});

}  // namespace seekless::converter
