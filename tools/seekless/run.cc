#include "seekless/run.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <vector>

#include "common/command.h"
#include "common/python.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

// The working folder leaves the search path, since the user's own modules lie there.
constexpr const char* kLauncher = R"(import sys
sys.path = [folder for folder in sys.path if folder]
try:
    from seekless._run.launcher import main
except ImportError as error:
    sys.exit("seekless run: %s cannot import Seekless (%s). Install it there, or name another Python in SEEKLESS_PYTHON"
             % (sys.executable, error))
main())";

}  // namespace

int BecomeLauncher(std::span<char* const> arguments) {
  const std::string python = FindPython();
  std::vector<const char*> words = {python.c_str(), "-c", kLauncher};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.push_back(nullptr);
  execvp(words[0], const_cast<char**>(words.data()));
  const std::string cause = std::generic_category().message(errno);
  fmt::print(stderr, "seekless run: cannot run {}: {}. Name a Python that has Seekless in SEEKLESS_PYTHON\n",
             Printable(python), cause);
  return static_cast<int>(ExitStatus::kFailed);
}

}  // namespace seekless::tools
