#include "format/json.h"

#include <fmt/core.h>

#include <array>

#include "format/hex.h"
#include "format/limits.h"
#include "seekless/text.h"

namespace seekless::format {
namespace {

[[noreturn]] void BadMember(const char* key) {
  throw CorruptDataError(fmt::format("\"{}\" has a wrong type or is out of range", key));
}

// Runs before parsing: deep nesting would exhaust the stack, and an ordered object is searched linearly.
void CheckJsonShape(std::string_view text) {
  std::array<int, kMaxJsonDepth + 1> members{};
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      i += c == '\\';
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      if (++depth > kMaxJsonDepth) throw CorruptDataError("the JSON nests too deeply");
      members[depth] = 0;
    } else if (c == '}' || c == ']') {
      depth -= depth > 0;
    } else if (c == ':' && ++members[depth] > kMaxJsonMembers) {
      throw CorruptDataError("a JSON object has too many members");
    }
  }
}

}  // namespace

Json ParseJsonObject(std::string_view text) {
  CheckJsonShape(text);
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!value.is_object()) throw CorruptDataError("it is not a JSON object");
  return value;
}

Json BytesToJson(std::string_view bytes) { return IsUtf8(bytes) ? Json(bytes) : Json{{"hex", ToHex(bytes)}}; }

std::string JsonToBytes(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  const Json& hex = Member(value, "hex");
  std::optional<std::string> bytes = hex.is_string() ? ParseHex(hex.get<std::string>()) : std::nullopt;
  if (!bytes) BadMember("hex");
  return std::move(*bytes);
}

const Json& Member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) throw CorruptDataError(fmt::format("\"{}\" is missing", key));
  return *found;
}

const Json& ArrayMember(const Json& object, const char* key, size_t max_size) {
  const Json& value = Member(object, key);
  if (!value.is_array() || value.size() > max_size) BadMember(key);
  return value;
}

uint64_t UnsignedMember(const Json& object, const char* key, uint64_t max) {
  const Json& value = Member(object, key);
  if (!value.is_number_unsigned() || value.get<uint64_t>() > max) BadMember(key);
  return value.get<uint64_t>();
}

bool BoolMember(const Json& object, const char* key) {
  const Json& value = Member(object, key);
  if (!value.is_boolean()) BadMember(key);
  return value.get<bool>();
}

Digest DigestMember(const Json& object, const char* key) {
  const Json& value = Member(object, key);
  const std::optional<Digest> digest = value.is_string() ? Digest::FromHex(value.get<std::string>()) : std::nullopt;
  if (!digest) BadMember(key);
  return *digest;
}

}  // namespace seekless::format
