#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace seekless::system {

// The value of the first of these variables that is set and not empty.
inline std::string FromEnvironment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

}  // namespace seekless::system
