#include "converter/fields/tags.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "converter/json_text.h"
#include "converter/plain_text.h"

namespace seekless::converter {
namespace {

void AddTag(std::string_view tag, std::vector<std::string>& tags) {
  if (!Trim(tag).empty()) tags.push_back(Composed(Trim(tag)));
}

// ['a', "b's"], or NumPy's ['a' 'b'] and [1 2], without the brackets.
void AddTagsOfPrintedList(std::string_view items, std::vector<std::string>& tags) {
  const char* const ends = items.find(',') != std::string_view::npos ? "," : " \n";
  for (size_t at = 0; (at = items.find_first_not_of(", \n", at)) != std::string_view::npos; ++at) {
    const bool is_quoted = items[at] == '\'' || items[at] == '"';
    const size_t begin = at + is_quoted;
    at = std::min(items.size(), is_quoted ? items.find(items[at], begin) : items.find_first_of(ends, begin));
    AddTag(items.substr(begin, at - begin), tags);
  }
}

}  // namespace

bool IsListOfTags(std::string_view cell) { return Trim(cell).starts_with('[') && Trim(cell).ends_with(']'); }

std::vector<std::string> SplitTags(std::string_view cell, char separator) {
  std::vector<std::string> tags;
  cell = Trim(cell);
  if (!IsListOfTags(cell)) {
    for (size_t at = 0, end = 0; at < cell.size(); at = end + 1) {
      end = std::min(cell.size(), cell.find(separator, at));
      AddTag(cell.substr(at, end - at), tags);
    }
  } else if (FaultOfJson(cell).empty()) {
    for (const nlohmann::json& item : nlohmann::json::parse(cell)) {
      AddTag(item.is_string() ? item.get<std::string>() : item.dump(), tags);
    }
  } else {
    AddTagsOfPrintedList(cell.substr(1, cell.size() - 2), tags);
  }
  return tags;
}

void SortTagNames(std::vector<std::string>& names) {
  std::sort(names.begin(), names.end());
  if (std::ranges::all_of(names, [](const std::string& name) { return ParseWholeNumber(name).has_value(); })) {
    std::ranges::stable_sort(names, {}, [](const std::string& name) { return ParseWholeNumber(name).value_or(0); });
  }
}

}  // namespace seekless::converter
