#pragma once

#include <string>

namespace seekless::tools {

// The interpreter that SEEKLESS_PYTHON names, or else the python3 beside this command, or else the one on PATH.
std::string FindPython();

}  // namespace seekless::tools
