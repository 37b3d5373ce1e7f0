#include "system/program.h"

#include <poll.h>

#include "seekless/internal/child_process.h"
#include "system/descriptor.h"

namespace seekless::system {

std::optional<std::string> OutputOfProgram(const std::vector<std::string>& command, Seconds limit) {
  constexpr size_t kMostOutputBytes = 64 << 10;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const Descriptor reading(ends[0]);
  // We watch the child and not the pipe's end, which a fork on another thread could keep open.
  const Descriptor writing(ends[1]);
  std::optional<internal::ChildProcess> child;
  try {
    child.emplace(command, internal::ChildProcess::Streams{.output = writing.get()});
  } catch (const IoError&) {
    return std::nullopt;
  }

  std::string output;
  for (const auto end = SteadyClock::now() + limit; SteadyClock::now() < end && output.size() <= kMostOutputBytes;) {
    const bool has_ended = child->HasEnded();
    pollfd readable{reading.get(), POLLIN};
    if (poll(&readable, 1, has_ended ? 0 : kInterruptionInterval.count()) > 0) {
      std::array<char, 4096> piece{};
      output.append(piece.data(), std::max<ssize_t>(0, read(reading.get(), piece.data(), piece.size())));
    } else if (has_ended) {
      return output;
    }
    internal::Interruption::Check();
  }
  return std::nullopt;
}

}  // namespace seekless::system
