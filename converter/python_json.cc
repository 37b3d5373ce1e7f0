#include "converter/python_json.h"

namespace seekless::converter {

std::string PythonJson::ToStandard(std::string_view text, bool is_last) {
  std::string standard;
  standard.reserve(text.size());
  const auto end_word = [&] {
    standard += word_ == "NaN" ? "null" : word_ == "Infinity" || word_ == "-Infinity" ? '"' + word_ + '"' : word_;
    word_.clear();
  };
  for (const char c : text) {
    if (!is_in_string_ && (c == '-' || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'))) {
      word_ += c;
      if (word_.size() > std::string_view("-Infinity").size()) end_word();
      continue;
    }
    if (!word_.empty()) end_word();
    standard += c;
    if (c == '"' && !is_escaped_) is_in_string_ = !is_in_string_;
    is_escaped_ = c == '\\' && !is_escaped_;
  }
  if (is_last) end_word();
  return standard;
}

}  // namespace seekless::converter
