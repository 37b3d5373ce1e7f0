#include "system/threads.h"

#include <fmt/core.h>
#include <pthread.h>

#include <string>

#include "seekless/error.h"
#include "seekless/internal/wording.h"

namespace seekless::system {

void thread_details::Prepare(const char* name, const std::optional<cpu_set_t>& cores) {
  pthread_setname_np(pthread_self(), name);
  cpu_set_t inherited;
  if (cores && sched_getaffinity(0, sizeof inherited, &inherited) == 0 && !CPU_EQUAL(&inherited, &*cores)) {
    sched_setaffinity(0, sizeof *cores, &*cores);
  }
}

void thread_details::ThrowRefusal(const Workers& workers, const std::system_error& error) {
  const bool can_be_fewer = workers.count > 1 && !workers.setting.empty();
  throw IoError(
      fmt::format("cannot start {}: {}. {} the limit on processes (ulimit -u, or the container's pids.max) "
                  "or on memory (ulimit -v)",
                  workers.count > 1 ? fmt::format("{} threads", workers.count) : "a thread", error.code().message(),
                  can_be_fewer ? fmt::format("Lower {}, or raise", internal::Option(workers.setting)) : "Raise"),
      error.code().value());
}

std::thread StartThread(const Workers& workers, std::function<void()> work) {
  try {
    return std::thread([name = workers.name, cores = AllowedCores(), work = std::move(work)] {
      thread_details::Prepare(name, cores);
      work();
    });
  } catch (const std::system_error& error) {
    thread_details::ThrowRefusal(workers, error);
  }
}

}  // namespace seekless::system
