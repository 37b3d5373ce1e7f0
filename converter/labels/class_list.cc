#include "converter/labels/class_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "converter/encoding.h"
#include "converter/labels/delimited.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/limits.h"
#include "seekless/error.h"

namespace seekless::converter {
namespace {

constexpr std::array kListHeadings = {"class",       "classes", "class name", "class_name", "classname",
                                      "class names", "labels",  "category",   "categories", "synset",
                                      "synsets",     "wnid",    "wnids"};
constexpr const char* kSeparators = " \t,;:|";
constexpr size_t kMaxLinesAboveList = 5;

struct ClassLine {
  uint32_t line = 0;
  std::string text;
  bool follows_gap = false;  // an empty line is above it
};

// Removes the quotes, and the delimiters of empty cells, that a spreadsheet puts around a lone cell.
std::string LoneCell(std::string_view text) {
  constexpr const char* kPadding = " \t,;";
  text = Trim(text);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kPadding)));
  text = text.substr(0, text.find_last_not_of(kPadding) + 1);
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return std::string(text);
  std::string cell;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == '"' && text[++i] != '"') return std::string(text);  // these are several cells
    cell += text[i];
  }
  return std::string(Trim(cell));
}

std::vector<ClassLine> ReadClassLines(std::string_view text) {
  std::vector<ClassLine> lines;
  uint32_t number = 0;
  bool gap = false;
  for (const std::string_view line : SplitLines(text)) {
    ++number;
    std::string cell = LoneCell(line);
    if (cell.starts_with("# ") || cell == "#" || cell == "sep=") continue;
    const bool empty = cell.empty();
    if (!empty) lines.push_back({number, std::move(cell), gap});
    gap = empty;
  }
  return lines;
}

std::string_view FirstCell(std::string_view text) {
  if (text.starts_with('"')) text.remove_prefix(1);
  return text.substr(0, std::min(text.find_first_of(kSeparators), text.find('"')));
}

// The lines from the first that passes, if few are above it and all below pass too.
std::optional<std::span<ClassLine>> UniformLines(std::span<ClassLine> lines, const auto& passes) {
  const size_t above = std::find_if(lines.begin(), lines.end(), passes) - lines.begin();
  if (above > kMaxLinesAboveList || above > lines.size() - above) return {};
  const std::span<ClassLine> rest = lines.subspan(above);
  return std::all_of(rest.begin(), rest.end(), passes) ? std::optional(rest) : std::nullopt;
}

bool IsListHeading(const std::string& text) {
  return text.ends_with(':') || std::count(kListHeadings.begin(), kListHeadings.end(), LowerCase(text)) > 0;
}

std::optional<std::span<ClassLine>> AsWordNetIds(std::span<ClassLine> lines) {
  const auto ids = UniformLines(lines, [](const ClassLine& line) { return IsWordNetId(FirstCell(line.text)); });
  if (!ids) return {};
  for (ClassLine& line : *ids) line.text = std::string(FirstCell(line.text));
  if (ids->size() == lines.size()) return ids;
  // TensorFlow's list has a class in front of ImageNet's.
  const ClassLine& above = lines[lines.size() - ids->size() - 1];
  const std::string word = LowerCase(above.text);
  if (word == "background" || word == "__background__" || word == "dummy") return lines.last(ids->size() + 1);
  if (above.text.find_first_of(kSeparators) == std::string::npos && !IsListHeading(above.text) &&
      !ids->front().follows_gap) {
    FailAtLine(above.line, fmt::format("{} could be a title or a class. Remove it, or call the class \"background\"",
                                       Quoted(above.text)));
  }
  return ids;
}

// Splits "0 tench", "0,tench" or "tench,0".
std::optional<std::pair<int64_t, std::string>> NumberAndName(std::string_view text) {
  const std::string_view first = FirstCell(text);
  const size_t name_at = text.find_first_not_of(kSeparators, text.find_first_of(kSeparators));
  if (const auto number = ParseWholeNumber(first); number && name_at != std::string_view::npos) {
    return std::pair(*number, LoneCell(text.substr(name_at)));
  }
  const size_t last = text.find_last_of("\t,;|");
  const auto number = last == std::string_view::npos ? std::nullopt : ParseWholeNumber(LoneCell(text.substr(last + 1)));
  if (number) return std::pair(*number, LoneCell(text.substr(0, last)));
  return {};
}

// In "tench 0" the number is the label, where the lines count through different names. In "class 0" and "Boeing 737" it
// is part of the name.
void SetTrailingNumbersApart(std::span<ClassLine> lines) {
  std::set<std::string_view> names;
  std::set<int64_t> numbers;
  for (const ClassLine& line : lines) {
    const std::string_view text = line.text;
    const size_t space = text.rfind(' ');
    const auto number = space == std::string_view::npos ? std::nullopt : ParseWholeNumber(text.substr(space + 1));
    if (!number || *number < 0 || *number > std::ssize(lines)) return;
    if (!numbers.insert(*number).second || !names.insert(text.substr(0, space)).second) return;
  }
  for (ClassLine& line : lines) line.text[line.text.rfind(' ')] = '\t';
}

std::optional<std::span<ClassLine>> AsNumberedList(std::span<ClassLine> lines) {
  const auto numbered = UniformLines(lines, [](const ClassLine& line) { return NumberAndName(line.text).has_value(); });
  if (!numbered) return {};
  std::vector<ClassLine> by_number(numbered->size());
  for (const ClassLine& line : *numbered) {
    const auto entry = NumberAndName(line.text).value_or(std::pair(-1, ""));
    if (static_cast<uint64_t>(entry.first) >= by_number.size() || by_number[entry.first].line != 0) {
      FailAtLine(line.line, fmt::format("the number in {} does not fit a list from 0 to {}. Number the classes from 0 "
                                        "without gaps, or list only their names",
                                        Quoted(line.text), by_number.size() - 1));
    }
    by_number[entry.first] = {line.line, entry.second};
  }
  std::move(by_number.begin(), by_number.end(), numbered->begin());
  return numbered;
}

// A title is set apart by the list's only empty line. A header is a word such as "class", or ends with a colon.
std::span<ClassLine> WithoutTitle(std::span<ClassLine> lines) {
  const auto follows_gap = [](const ClassLine& line) { return line.follows_gap; };
  if (lines.size() > 3 && lines[1].follows_gap && std::none_of(lines.begin() + 2, lines.end(), follows_gap) &&
      lines[0].text.find(' ') != std::string::npos) {
    lines = lines.subspan(1);
  }
  return lines.subspan(IsListHeading(lines[0].text) && lines.size() > 1 ? 1 : 0);
}

}  // namespace

std::vector<std::string> ParseClassList(std::string_view bytes, const std::string& encoding) {
  const std::string text = DecodeLines(bytes, encoding);
  std::vector<ClassLine> lines = ReadClassLines(text);
  if (lines.empty()) throw Error("the file lists no classes");
  if (lines.size() > format::kMaxClasses) throw Error(fmt::format("it lists over {} classes", format::kMaxClasses));
  // The list that many people have is a Python dictionary.
  if (const char* const kind = lines[0].text.starts_with('{') || lines[0].text == "[" ? "JSON" : StructuredKind(text)) {
    FailAtLine(lines[0].line, fmt::format("this looks like {}. List the classes' names, one a line", kind));
  }
  std::optional<std::span<ClassLine>> list = AsWordNetIds(lines);
  if (!list) list = AsNumberedList(lines);
  if (!list) {
    const std::span<ClassLine> names = WithoutTitle(lines);
    SetTrailingNumbersApart(names);
    list = AsNumberedList(names).value_or(names);
  }

  std::vector<std::string> classes;
  std::unordered_map<std::string_view, uint32_t> line_of;
  for (const ClassLine& line : *list) {
    const auto first = line_of.emplace(line.text, line.line);
    if (!first.second) {
      FailAtLine(line.line, fmt::format("the class {} is also on line {}", Quoted(line.text), first.first->second));
    }
    classes.push_back(line.text);
  }
  return classes;
}

}  // namespace seekless::converter
