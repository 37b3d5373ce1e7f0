#include "common/json_output.h"

#include <fmt/core.h>

#include "seekless/internal/hex.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

constexpr int kIndent = 2;
constexpr int kOneLine = -1;

std::string Encode(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

Json JsonText(std::string_view bytes) {
  if (IsUtf8(bytes)) return bytes;
  return {{"hex", internal::ToHex(bytes)}};
}

void PrintJson(const Json& json) { fmt::print("{}\n", Encode(json, kIndent)); }

std::string EncodeJsonText(std::string_view bytes) { return Encode(JsonText(bytes), kOneLine); }

void PrintJsonRows(size_t count, const std::function<std::string(size_t)>& row) {
  fmt::print("[");
  for (size_t i = 0; i < count; ++i) fmt::print("{}\n{}", i > 0 ? "," : "", row(i));
  fmt::print("{}]", count > 0 ? "\n" : "");
}

void BeginJsonObject(const Json& members, std::string_view next_name) {
  std::string text = Encode(members, kIndent);
  text.erase(text.rfind('\n'));
  fmt::print("{},\n  \"{}\": ", text, next_name);
}

}  // namespace seekless::tools
