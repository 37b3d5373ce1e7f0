// What a shard is stored on.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "format/file.h"

namespace seekless::reader {

// A read that takes longer has probably moved a head: a hard disk needs 4 ms for half a rotation alone.
inline constexpr std::chrono::microseconds kSeekThreshold{2000};

struct Device {
  std::string name;  // equal for files on one disk
  bool local = false;
  std::optional<bool> rotational;  // what the kernel claims, if anything
};

Device DeviceOf(const format::File& file);

// Whether this is a local disk with a moving head. Virtual disks often claim to be, so a few small reads are timed.
// `file` was opened with kReadUncached.
bool Seeks(const Device& device, const format::File& file);

// The topmost readable folder above `path` on its file system, which every process that reads from there will find.
format::Path MeetingPoint(const format::Path& path);

}  // namespace seekless::reader
