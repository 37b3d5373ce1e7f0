// A lock between the parts of a pack that holds even where a file system's own locks bind one machine only, as on FUSE
// and on nolock or localflock mounts.
#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <string>
#include <thread>

#include "system/file.h"

namespace seekless::converter {

// The turn is a file, which only one part can create. Its holder keeps changing it, so that a waiter can tell a slow
// holder from a killed one without comparing the clocks of two machines.
class Turn {
 public:
  // Waits for the turn. It takes one that this part left behind, or that has not changed for `patience`.
  Turn(Path path, uint32_t part, std::chrono::milliseconds patience);
  Turn(const Turn&) = delete;
  ~Turn();

 private:
  void Wait();
  // Returns false, with errno set, on a failure.
  bool Write(int flags, uint64_t beat) const;
  std::string Read() const;

  const Path path_;
  const std::string owner_;
  const std::chrono::milliseconds patience_;
  std::promise<void> released_;
  std::thread heartbeat_;
};

}  // namespace seekless::converter
