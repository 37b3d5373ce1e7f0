// How a thread that waits for a server learns that nobody wants the answer any more.
#pragma once

#include <functional>
#include <utility>

namespace seekless::internal {

// While it lives, this thread's long waits call `check` every few hundredths of a second. It throws to end them.
class Interruption {
 public:
  explicit Interruption(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(Innermost(), this)) {}
  Interruption(const Interruption&) = delete;
  ~Interruption() { Innermost() = outer_; }

  static void Check() {
    if (Innermost() != nullptr) Innermost()->check_();
  }

 private:
  static const Interruption*& Innermost() {
    thread_local const Interruption* innermost = nullptr;
    return innermost;
  }

  std::function<void()> check_;
  const Interruption* outer_;
};

}  // namespace seekless::internal
