#include "common/json_output.h"

#include <fmt/core.h>

#include "seekless/text.h"

namespace seekless::tools {

Json JsonText(std::string_view bytes) {
  if (IsUtf8(bytes)) return bytes;
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return {{"hex", hex}};
}

void PrintJson(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

}  // namespace seekless::tools
