// The one way to start a thread. It runs on AllowedCores(), even if the thread that starts it is pinned. Work for the
// processor belongs on a ThreadPool.
#pragma once

#include <functional>
#include <future>
#include <optional>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "system/cores.h"

namespace seekless::system {

// The group that a new thread belongs to, for its name and for the error if it is refused.
struct Workers {
  const char* name = "seekless";  // a literal of at most 15 characters, which top and debuggers show
  int count = 1;                  // how many were asked for
  std::string_view setting;       // the option that lowers `count`; empty if none does
};

// Throws IoError, which names the count and the setting, if the system refuses the thread.
std::thread StartThread(const Workers& workers, std::function<void()> work);

// The same with std::async's future, which hands over the result or the exception, and waits when it is destroyed.
template <class Work>
std::future<std::invoke_result_t<Work>> StartTask(const Workers& workers, Work work);

namespace thread_details {
void Prepare(const char* name, const std::optional<cpu_set_t>& cores);
[[noreturn]] void ThrowRefusal(const Workers& workers, const std::system_error& error);
}  // namespace thread_details

template <class Work>
std::future<std::invoke_result_t<Work>> StartTask(const Workers& workers, Work work) {
  try {
    return std::async(std::launch::async,
                      [name = workers.name, cores = AllowedCores(), work = std::move(work)]() mutable {
                        thread_details::Prepare(name, cores);
                        return work();
                      });
  } catch (const std::system_error& error) {
    thread_details::ThrowRefusal(workers, error);
  }
}

}  // namespace seekless::system
