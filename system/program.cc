#include "system/program.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <memory>

#include "system/descriptor.h"

namespace seekless::system {
namespace {

constexpr size_t kMostOutputBytes = 64 << 10;

// Returns 0 if it cannot start.
pid_t StartProgram(const std::vector<std::string>& command, int output) {
  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? child : 0;
}

// Whether the child has ended, and is then collected. Its id may not be used after that.
bool HasEnded(pid_t child) { return waitpid(child, nullptr, WNOHANG) != 0; }

}  // namespace

std::optional<std::string> OutputOfProgram(const std::vector<std::string>& command, Seconds limit) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const Descriptor reading(ends[0]);
  // We watch the child and not the pipe's end, which a fork on another thread could keep open.
  const Descriptor writing(ends[1]);
  pid_t child = StartProgram(command, writing.get());
  if (child == 0) return std::nullopt;
  const auto end_child = [](const pid_t* running) {
    kill(*running, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(*running, nullptr, 0));
  };
  std::unique_ptr<pid_t, decltype(end_child)> running(&child, end_child);

  std::string output;
  for (const auto end = SteadyClock::now() + limit; SteadyClock::now() < end && output.size() <= kMostOutputBytes;) {
    if (running && HasEnded(child)) std::ignore = running.release();
    pollfd readable{reading.get(), POLLIN};
    if (poll(&readable, 1, running ? kInterruptionInterval.count() : 0) > 0) {
      std::array<char, 4096> piece{};
      output.append(piece.data(), std::max<ssize_t>(0, read(reading.get(), piece.data(), piece.size())));
    } else if (!running) {
      return output;
    }
    internal::Interruption::Check();
  }
  return std::nullopt;
}

}  // namespace seekless::system
