#include "converter/json_text.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "seekless/text.h"

namespace seekless::converter {
namespace {

struct JsonDepthCheck {
  bool start_object(size_t) {
    if (++depth > kMaxJsonValueDepth) fault = fmt::format("it nests more than {} deep", kMaxJsonValueDepth);
    return fault.empty();
  }
  bool end_object() { return --depth >= 0; }
  bool start_array(size_t size) { return start_object(size); }
  bool end_array() { return end_object(); }
  bool key(const std::string&) { return true; }
  bool null() { return true; }
  bool boolean(bool) { return true; }
  bool number_integer(int64_t) { return true; }
  bool number_unsigned(uint64_t) { return true; }
  bool number_float(double, const std::string&) { return true; }
  bool string(const std::string&) { return true; }
  bool binary(const nlohmann::json::binary_t&) { return true; }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) {
    fault = DescribeJsonError(error.what());
    return false;
  }

  int depth = 0;
  std::string fault;
};

}  // namespace

std::string FaultOfJson(std::string_view text) {
  // The library would take either for the start or the end of its input, where Python refuses them.
  if (text.starts_with('\xef') || text.find('\0') != std::string_view::npos) return "it is not JSON";
  JsonDepthCheck check;
  nlohmann::json::sax_parse(text, &check);
  return check.fault;
}

std::string DescribeJsonError(const char* what) {
  constexpr size_t kShownBytes = 200;
  const std::string_view message = what;
  return "it is not JSON: " + Printable(message.substr(message.find(' ') + 1, kShownBytes));
}

}  // namespace seekless::converter
