#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

namespace seekless::system {

// A T for each process. A forked child makes its own and never touches its parent's, whose mutexes may be held by
// threads that the child lacks, and whose connections are still in use. Thread-safe.
template <typename T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  ~PerProcess() {
    if (const Owned* owned = owned_; owned != nullptr && owned->process == getpid()) delete owned;
  }

  T& Get() const {
    Owned* owned = owned_;
    if (owned != nullptr && owned->process == getpid()) return owned->value;
    auto made = std::make_unique<Owned>();
    return owned_.compare_exchange_strong(owned, made.get()) ? made.release()->value : owned->value;
  }

 private:
  struct Owned {
    pid_t process = getpid();
    T value;
  };

  mutable std::atomic<Owned*> owned_ = nullptr;
};

}  // namespace seekless::system
