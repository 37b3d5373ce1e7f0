// What a shard is stored on.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "system/file.h"

namespace seekless::reader {

// A read that takes longer has probably moved a head: a hard disk needs 4 ms for half a rotation alone.
inline constexpr std::chrono::microseconds kSeekThreshold{2000};

struct Device {
  std::string name;  // equal for files on one disk
  bool local = false;
  std::optional<bool> rotational;  // what the kernel claims, if anything
  Path folder;                     // the disk's in /sys, if it has one
};

Device DeviceOf(const system::File& file);

// From a block device's folder in /sys to that of the disk below it, through partitions, and through volumes (LVM,
// encryption) that lie on one disk.
Path WholeDisk(const Path& device);

// Whether this is a local disk with a moving head. Virtual disks often claim to be, so a few small reads are timed.
// `file` was opened with kReadUncached.
bool Seeks(const Device& device, const system::File& file);

// Where the processes that read from a disk find each other. Its folder in /sys is the same for every partition and
// bind mount. A container has a /sys of its own, so there is also the topmost readable folder above `file` on its file
// system.
std::vector<Path> MeetingPoints(const Device& device, const Path& file);

}  // namespace seekless::reader
