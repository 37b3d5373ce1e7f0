#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace seekless::internal {

// A running program. It is killed if it outlasts this object.
class ChildProcess {
 public:
  static constexpr int kNowhere = -1;

  // This process's descriptors that become the program's standard streams.
  struct Streams {
    int input = kNowhere;
    int output = kNowhere;
    int errors = kNowhere;
  };

  // Looks for the command's first word on PATH. Throws IoError if it cannot be started.
  ChildProcess(const std::vector<std::string>& command, Streams streams);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  // It does not wait.
  bool HasEnded();

 private:
  pid_t id_ = 0;  // 0 once the program has ended, since the id may then be given to another
};

}  // namespace seekless::internal
