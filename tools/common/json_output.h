// The --json form of a command's result.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace seekless::tools {

using Json = nlohmann::ordered_json;

// A path or a class name, as in a manifest: a string where it is UTF-8, and {"hex": "..."} otherwise.
Json JsonText(std::string_view bytes);

// Prints on stdout, in ASCII, so that no character of a name acts on a terminal.
void PrintJson(const Json& json);

}  // namespace seekless::tools
