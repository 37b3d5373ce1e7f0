#include "format/json.h"

#include <fmt/core.h>

#include <vector>

#include "format/limits.h"
#include "seekless/internal/hex.h"
#include "seekless/text.h"

namespace seekless::format {
namespace {

[[noreturn]] void BadMember(const char* key) {
  throw CorruptDataError(fmt::format("\"{}\" has a wrong type or is out of range", key));
}

struct ShapeLimits {
  bool start_object(size_t) {
    if (std::ssize(members) == max_depth) throw CorruptDataError(fmt::format("it nests more than {} deep", max_depth));
    members.push_back(0);
    return true;
  }
  bool key(const std::string&) {
    if (++members.back() > max_members) throw CorruptDataError("a JSON object has too many members");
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
  bool parse_error(size_t, const std::string&, const Json::exception& error) {
    syntax_error = error.what();
    return false;
  }

  int max_depth;
  size_t max_members;
  std::vector<size_t> members;  // of each open object or array
  std::string syntax_error;
};

}  // namespace

std::string CheckJsonShape(std::string_view text, int max_depth, size_t max_members) {
  ShapeLimits limits{max_depth, max_members};
  Json::sax_parse(text, &limits);
  return limits.syntax_error;
}

// Deep nesting would exhaust the memory, and an ordered object is searched linearly.
Json ParseJsonObject(std::string_view text) {
  Json value = CheckJsonShape(text, kMaxJsonDepth, kMaxJsonMembers).empty() ? Json::parse(text) : Json();
  if (!value.is_object()) throw CorruptDataError("it is not a JSON object");
  return value;
}

Json BytesToJson(std::string_view bytes) { return IsUtf8(bytes) ? Json(bytes) : Json{{"hex", internal::ToHex(bytes)}}; }

std::string JsonToBytes(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  const Json& hex = Member(value, "hex");
  std::optional<std::string> bytes = hex.is_string() ? internal::ParseHex(hex.get<std::string>()) : std::nullopt;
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
