#pragma once

#include <optional>
#include <string>
#include <vector>

#include "system/waiting.h"

namespace seekless::system {

// What a program on PATH prints, without input and with its complaints dropped. Nothing if it cannot start, runs past
// `limit`, or prints over 64 KiB. Open to an Interruption.
std::optional<std::string> OutputOfProgram(const std::vector<std::string>& command, Seconds limit);

}  // namespace seekless::system
