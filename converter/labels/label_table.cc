#include "converter/labels/label_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "converter/plain_text.h"
#include "seekless/error.h"

namespace seekless::converter {
namespace {

bool AreNumbers(const auto& words) {
  return std::all_of(words.begin(), words.end(), [](std::string_view word) { return ParseWholeNumber(word); });
}

// Kaggle follows the class with a box, once for each object.
std::string ClassInCell(std::string_view cell, uint32_t line) {
  const std::vector<std::string_view> words = SplitWords(cell);
  if (words.size() > kBoxNumbers && AreNumbers(std::span(words).subspan(1, kBoxNumbers)) &&
      words.size() % (1 + kBoxNumbers) == 0 && !ParseWholeNumber(words[0])) {
    return std::string(words[0]);
  }
  if (words.size() > 1 && AreNumbers(words)) {
    FailAtLine(line, fmt::format("{} is several numbers, but an image can have one label only", Quoted(cell)));
  }
  return std::string(cell);
}

}  // namespace

std::string WithForwardSlashes(std::string_view cell) {
  std::string path(cell);
  std::replace(path.begin(), path.end(), '\\', '/');
  path.erase(std::unique(path.begin(), path.end(), [](char a, char b) { return a == '/' && b == '/'; }), path.end());
  return path.starts_with("./") ? path.substr(2) : path;
}

LabelRow MakeLabelRow(uint32_t line, std::string_view image, std::string_view value) {
  return {line, WithForwardSlashes(Trim(image)), ClassInCell(Trim(value), line)};
}

}  // namespace seekless::converter
