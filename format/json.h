// Checked access to untrusted JSON. Every function throws CorruptDataError with the cause alone.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "format/hash.h"

namespace seekless::format {

using Json = nlohmann::ordered_json;

// Goes through the text without building a value, and throws at the first limit that it passes. Returns the JSON
// library's message if the text is not JSON, and otherwise an empty string.
std::string CheckJsonShape(std::string_view text, int max_depth, size_t max_members = SIZE_MAX);

// Parses an object that nests no deeper than kMaxJsonDepth and has at most kMaxJsonMembers members in any object.
Json ParseJsonObject(std::string_view text);

// A string where the bytes are UTF-8, and {"hex": "..."} otherwise.
Json BytesToJson(std::string_view bytes);
std::string JsonToBytes(const Json& value);

const Json& Member(const Json& object, const char* key);
const Json& ArrayMember(const Json& object, const char* key, size_t max_size);
uint64_t UnsignedMember(const Json& object, const char* key, uint64_t max = UINT64_MAX);
bool BoolMember(const Json& object, const char* key);
Digest DigestMember(const Json& object, const char* key);

}  // namespace seekless::format
