#include "seekless/internal/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "system/file.h"

namespace seekless::internal {

ChildProcess::ChildProcess(const std::vector<std::string>& command, Streams streams) {
  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const auto connect = [&](int ours, int theirs) {
    if (ours == kNowhere) {
      posix_spawn_file_actions_addopen(&actions, theirs, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, ours, theirs);
    }
  };
  connect(streams.input, STDIN_FILENO);
  connect(streams.output, STDOUT_FILENO);
  connect(streams.errors, STDERR_FILENO);
  const int code = posix_spawnp(&id_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) system::ThrowIoError("run", command[0], code);
}

ChildProcess::~ChildProcess() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
}

bool ChildProcess::HasEnded() {
  if (id_ != 0 && waitpid(id_, nullptr, WNOHANG) != 0) id_ = 0;
  return id_ == 0;
}

}  // namespace seekless::internal
