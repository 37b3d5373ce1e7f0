#include "converter/labels/label_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "converter/labels/columns.h"
#include "converter/labels/delimited.h"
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
    return AsUtf8(words[0]);
  }
  if (words.size() > 1 && AreNumbers(words)) {
    FailAtLine(line, fmt::format("{} is several numbers, but an image can have one label only", Quoted(cell)));
  }
  return AsUtf8(cell);
}

}  // namespace

std::string WithForwardSlashes(std::string_view cell) {
  std::string path = AsUtf8(cell);
  std::replace(path.begin(), path.end(), '\\', '/');
  path.erase(std::unique(path.begin(), path.end(), [](char a, char b) { return a == '/' && b == '/'; }), path.end());
  return path.starts_with("./") ? path.substr(2) : path;
}

LabelRow MakeLabelRow(uint32_t line, std::string_view image, std::string_view value) {
  return {line, WithForwardSlashes(image), ClassInCell(value, line)};
}

LabelTable ParseLabelText(std::string_view text, const ColumnNames& wanted) {
  const char delimiter = GuessDelimiter(text);
  std::vector<TextRow> rows = SplitRows(text, delimiter);
  if (rows.empty()) throw Error("the file is empty");
  if (delimiter == kSpaceDelimiter && !wanted.label.empty()) SplitIntoWords(rows);
  const Columns columns = FindColumns(rows, wanted);

  LabelTable table{.is_caffe_list = delimiter == kSpaceDelimiter, .columns = columns.names};
  for (TextRow& row : std::span(rows).subspan(columns.first_row)) {
    if (columns.header != nullptr && row.cells == columns.header->cells) continue;  // files that were joined
    if (row.cells.size() > columns.count) FailOnExtraCells(row, columns.count, delimiter);
    const auto cell = [&](size_t column) {
      return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
    };
    table.rows.push_back(MakeLabelRow(row.line, cell(columns.image), cell(columns.value)));
    row.cells = {};
  }
  if (table.rows.empty()) throw Error("the file has a header, but no labels");
  return table;
}

}  // namespace seekless::converter
