#pragma once

#include <string>

namespace seekless::internal {

// The interpreter in which to look for botocore. The Python package names its own as it starts.
inline std::string& PythonProgram() {
  static auto* const program = new std::string("python3");  // never destroyed: a reading thread may outlive main
  return *program;
}

}  // namespace seekless::internal
