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
  // `value` is one lower-case word, such as "stored" for kStored.
  std::string (*choice)(std::string_view member, std::string_view value) = [](std::string_view member,
                                                                              std::string_view value) {
    return std::string(member) + " = k" + static_cast<char>(value.front() - 'a' + 'A') + std::string(value.substr(1));
  };
  const char* (*remedy)(Cause cause) = [](Cause) { return ""; };  // what follows the cause, from its full stop on
};

// A front end changes it as it starts.
inline Wording wording;

inline std::string Option(std::string_view member) { return wording.option(member); }
inline std::string Setting(std::string_view member, bool on) { return wording.setting(member, on); }
inline std::string Choice(std::string_view member, std::string_view value) { return wording.choice(member, value); }

}  // namespace seekless::internal
