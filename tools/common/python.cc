#include "common/python.h"

#include <cstdlib>
#include <filesystem>

namespace seekless::tools {

// pip installs the command beside its environment's Python, which need not be on PATH.
std::string FindPython() {
  const char* const chosen = std::getenv("SEEKLESS_PYTHON");  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  if (chosen != nullptr && *chosen != '\0') return chosen;
  std::error_code ignored;
  const std::filesystem::path own =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("python3");
  return std::filesystem::exists(own, ignored) ? own.native() : "python3";
}

}  // namespace seekless::tools
