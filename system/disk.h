// What a local file is stored on.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "system/volume.h"

namespace seekless::system {

// A read that takes longer has probably moved a head: a hard disk needs 4 ms for half a rotation alone.
inline constexpr std::chrono::microseconds kSeekThreshold{2000};

// A file server counts as one too.
struct Disk {
  std::string name;  // equal for files on one disk
  bool local = false;
  std::optional<bool> rotational;  // what the kernel claims, if anything
  Path folder;                     // where /sys describes it, if it does
};

Disk DiskOf(int descriptor);

// From a block device's folder in /sys to that of the disk below it, through partitions, and through volumes (LVM,
// encryption) that lie on one disk.
Path WholeDisk(const Path& device);

// Times up to three small reads, and goes by the majority. `file` was opened with Caching::kBypass.
bool RandomReadsAreSlow(const ReadableFile& file);

// Whether this is a local disk with a moving head. Virtual disks often claim to be, so a few small reads are timed.
// `file` was opened with Caching::kBypass.
bool Seeks(const Disk& disk, const ReadableFile& file);

// The folders on which the processes that read from a disk queue up. One is the disk's folder in /sys, which is the
// same for every partition and bind mount. A container has a /sys of its own, so the other is the topmost readable
// folder above `file` on its file system.
std::vector<Path> MeetingPoints(const Disk& disk, const Path& file);

}  // namespace seekless::system
