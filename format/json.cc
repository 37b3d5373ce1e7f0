#include "format/json.h"

#include <fmt/core.h>

#include <vector>

#include "format/hex.h"
#include "format/limits.h"
#include "seekless/text.h"

namespace seekless::format {
namespace {

[[noreturn]] void BadMember(const char* key) {
  throw CorruptDataError(fmt::format("\"{}\" has a wrong type or is out of range", key));
}

// A first pass that builds nothing: deep nesting would exhaust the memory, and an ordered object is searched linearly.
struct ShapeLimits {
  bool start_object(size_t) {
    if (members.size() == kMaxJsonDepth) throw CorruptDataError("the JSON nests too deeply");
    members.push_back(0);
    return true;
  }
  bool key(const std::string&) {
    if (++members.back() > kMaxJsonMembers) throw CorruptDataError("a JSON object has too many members");
    return true;
  }
  bool end_object() {
    members.pop_back();
    return true;
  }
  bool start_array(size_t size) { return start_object(size); }
  bool end_array() { return end_object(); }
  bool null() { return true; }
  bool boolean(bool) { return true; }
  bool number_integer(int64_t) { return true; }
  bool number_unsigned(uint64_t) { return true; }
  bool number_float(double, const std::string&) { return true; }
  bool string(const std::string&) { return true; }
  bool binary(const Json::binary_t&) { return true; }
  bool parse_error(size_t, const std::string&, const Json::exception&) { return false; }

  std::vector<int> members;  // of each open object or array
};

}  // namespace

Json ParseJsonObject(std::string_view text) {
  ShapeLimits limits;
  Json value = Json::sax_parse(text, &limits) ? Json::parse(text) : Json();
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
