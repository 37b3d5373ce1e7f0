#pragma once

#include <span>

namespace seekless::tools {

// Replaces this process by the launcher in python/seekless/_run, which takes the words after `seekless run`. If that
// cannot start, it says why and returns the exit status.
int BecomeLauncher(std::span<char* const> arguments);

}  // namespace seekless::tools
