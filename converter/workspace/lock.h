// Keeps converters apart, on one machine or on many that share a file system.
#pragma once

#include <cstdint>
#include <memory>

#include "format/file.h"

namespace seekless::converter {

// Locks bytes of one file: the first for changing what all parts share, and one more for each running part. The kernel
// releases them when the process dies. Where the file system has no locks, every attempt succeeds.
class WorkLock {
 public:
  // Creates the file and its folder, and waits for the shared state.
  WorkLock(format::FileSystem& fs, format::Path path);

  bool supported() const { return supported_; }

  void LockSharedState();
  void UnlockSharedState();
  // Returns false if another converter is running this part.
  bool TryLockPart(uint32_t part);
  bool OthersAreRunning() const;

  // Removes the file, and so ends all use of this object.
  void Remove();

 private:
  bool Set(int command, int16_t type, uint64_t byte);
  bool IsStillAtPath() const;

  format::FileSystem& fs_;
  format::Path path_;
  std::unique_ptr<format::File> file_;
  bool supported_ = true;
};

}  // namespace seekless::converter
