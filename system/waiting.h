// Waits that an internal::Interruption can end.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "seekless/internal/interruption.h"

namespace seekless::system {

using SteadyClock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline constexpr std::chrono::milliseconds kInterruptionInterval{50};

inline void Pause(Seconds length) {
  for (const auto end = SteadyClock::now() + length; SteadyClock::now() < end;) {
    std::this_thread::sleep_for(std::min<Seconds>(end - SteadyClock::now(), kInterruptionInterval));
    internal::Interruption::Check();
  }
}

}  // namespace seekless::system
