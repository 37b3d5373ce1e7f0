#include "converter/json_text.h"

#include "format/json.h"
#include "seekless/error.h"
#include "seekless/text.h"

namespace seekless::converter {

std::string FaultOfJson(std::string_view text) {
  // The library would take either for the start or the end of its input, where Python refuses them.
  if (text.starts_with('\xef') || text.find('\0') != std::string_view::npos) return "it is not JSON";
  try {
    const std::string syntax_error = format::CheckJsonShape(text, kMaxJsonValueDepth);
    return syntax_error.empty() ? "" : DescribeJsonError(syntax_error.c_str());
  } catch (const CorruptDataError& error) {
    return error.what();
  }
}

std::string DescribeJsonError(const char* what) {
  constexpr size_t kShownBytes = 200;
  const std::string_view message = what;
  return "it is not JSON: " + Printable(message.substr(message.find(' ') + 1, kShownBytes));
}

}  // namespace seekless::converter
