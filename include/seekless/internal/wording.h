// The core knows an option only by its name in the C++ API. A front end says how its own users write it, and words the
// remedies that only it can offer.
#pragma once

#include <string>
#include <string_view>

namespace seekless::internal {

enum class Cause { kStepOrder, kWeightsInStoredOrder };

struct Wording {
  std::string (*option)(std::string_view member) = [](std::string_view member) { return std::string(member); };
  std::string (*setting)(std::string_view member, bool on) = [](std::string_view member, bool on) {
    return std::string(member) + (on ? " = true" : " = false");
  };
  const char* (*remedy)(Cause cause) = [](Cause) { return ""; };  // what follows the cause, from its full stop on
};

// A front end changes it as it starts.
inline Wording wording;

inline std::string Option(std::string_view member) { return wording.option(member); }
inline std::string Setting(std::string_view member, bool on) { return wording.setting(member, on); }

}  // namespace seekless::internal
