#pragma once

#include <functional>
#include <string>

namespace seekless::converter {

// Tells the user something that is no error, in one printable line.
using Notice = std::function<void(const std::string&)>;

}  // namespace seekless::converter
