// Keeps converters apart, on one machine or on many that share a file system.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "converter/part.h"
#include "converter/workspace/turn.h"
#include "system/file.h"

namespace seekless::converter {

// Locks bytes of one file: the first for changing what all parts share, and one more for each running part. The kernel
// releases them when the process dies. Where the file system has no locks, every attempt succeeds. Since locks may not
// reach from one machine to another, parts also take a Turn before they change what they share.
class WorkLock {
 public:
  // Creates the file and its folder, and waits for the shared state.
  WorkLock(system::FileSystem& fs, const Path& folder, Part part, std::chrono::milliseconds turn_patience);

  // Whether this name in the folder is the lock's own.
  bool Uses(std::string_view name) const;

  bool supported() const { return supported_; }

  void LockSharedState();
  void UnlockSharedState();
  // Returns false if another converter is running this part.
  bool TryLockPart();
  bool OthersAreRunning() const;

  // Removes the file, and so ends all use of this object.
  void Remove();

 private:
  bool TryStart();
  // Returns false if another converter holds the byte.
  bool Set(system::ByteLocks::Action action, int64_t byte);

  system::FileSystem& fs_;
  Path path_;
  Part part_;
  std::chrono::milliseconds turn_patience_;
  std::optional<Turn> turn_;
  std::unique_ptr<system::File> file_;
  bool supported_ = true;
};

}  // namespace seekless::converter
