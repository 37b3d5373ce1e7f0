// The --json form of a command's result.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace seekless::tools {

using Json = nlohmann::ordered_json;

// A path or a class name, as in a manifest: a string where it is UTF-8, and {"hex": "..."} otherwise.
Json JsonText(std::string_view bytes);

// Prints on stdout, in ASCII, so that no character of a name acts on a terminal.
void PrintJson(const Json& json);

// The rest is for lists that can have millions of rows. As one Json value they would take gigabytes, and minutes.

// JsonText, encoded as PrintJson would.
std::string EncodeJsonText(std::string_view bytes);

// Prints an array, a row a line. `row` encodes the row of that number.
void PrintJsonRows(size_t count, const std::function<std::string(size_t)>& row);

// Prints an object without its closing brace, and then the name of one more member. The caller prints the rest.
void BeginJsonObject(const Json& members, std::string_view next_name);

}  // namespace seekless::tools
