// Files that list the classes in label order.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace seekless::converter {

// Reads one name a line, lines of a number and a name, or LOC_synset_mapping.txt. Throws Error with the line
// and the cause, but not the file's name.
std::vector<std::string> ParseClassList(std::string_view bytes, const std::string& encoding = {});

}  // namespace seekless::converter
