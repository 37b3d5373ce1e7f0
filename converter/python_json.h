// Python's json module writes NaN, Infinity and -Infinity, which JSON lacks.
#pragma once

#include <string>
#include <string_view>

namespace seekless::converter {

// Turns NaN into null, and the other two into strings. All else stays as it is.
class PythonJson {
 public:
  // Takes the text block by block.
  std::string ToStandard(std::string_view text, bool is_last = true);

 private:
  std::string word_;  // that the last block may have cut
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace seekless::converter
