#include "converter/labels/table_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "converter/json_text.h"
#include "converter/labels/columns.h"
#include "converter/labels/delimited.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/error.h"

namespace seekless::converter {
namespace {

constexpr size_t kRowsSearchedForHeader = 22;

std::vector<TextRow> TopRows(std::string_view text, char delimiter) {
  std::vector<TextRow> rows;
  RowCursor cursor(text, delimiter);
  for (TextRow row; rows.size() < kRowsSearchedForHeader && cursor.Next(row);) {
    for (std::string& cell : row.cells) cell = std::string(Trim(cell));
    rows.push_back(row);
  }
  // As in R's tables and CelebA's, the header may have no word for the first column.
  for (size_t i = 0; delimiter == kSpaceDelimiter && i + 1 < std::min<size_t>(rows.size(), 3); ++i) {
    std::vector<std::string>& cells = rows[i].cells;
    if (cells.size() + 1 == rows.back().cells.size() && std::ranges::none_of(cells, HasImageExtension))
      cells.emplace(cells.begin());
  }
  return rows;
}

// Captions hold every delimiter, so the one that gives a wanted heading beats the guess.
char FindDelimiter(std::string_view text, const std::vector<std::string>& values) {
  const char guess = GuessDelimiter(text);
  const auto heading = std::ranges::find_if(values, [](const std::string& name) { return !ParseWholeNumber(name); });
  if (heading == values.end()) return guess;
  for (const char delimiter : {guess, '\t', ',', ';', '|'}) {
    try {
      for (const TextRow& row : TopRows(text, delimiter)) {
        if (row.cells.size() > 1 && ColumnCalled(row, *heading)) return delimiter;
      }
    } catch (const Error&) {
      // If no other delimiter does better, reading the table says what is wrong.
    }
  }
  return guess;
}

LabelTable ParseDelimitedFields(std::string_view text, const WantedColumns& wanted) {
  const char delimiter = FindDelimiter(text, wanted.values);
  const std::vector<TextRow> top = TopRows(text, delimiter);
  if (top.empty()) throw Error("the file is empty");
  const FieldColumns columns = FindFieldColumns(top, wanted.names, wanted.values, wanted.classes);
  LabelTable table{.columns = columns.names, .has_classes = columns.label.has_value()};
  table.cells = TableCells(wanted.values.size(), /*are_json=*/false);

  RowCursor cursor(text, delimiter);
  TextRow row;
  for (size_t i = 0; i < columns.first_row; ++i) cursor.Next(row);
  const std::vector<std::string> header = columns.first_row > 0 ? row.cells : std::vector<std::string>();
  while (cursor.Next(row)) {
    const auto cell = [&](size_t column) {
      return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
    };
    const bool is_comment = cell(0).starts_with('#') && (columns.image == 0 || row.cells.size() == 1) &&
                            !HasImageExtension(cell(columns.image));
    if (is_comment || row.cells == header) continue;  // files that were joined repeat their header
    if (row.cells.size() > columns.count) FailOnExtraCells(row, columns.count, delimiter);
    table.rows.push_back(
        MakeLabelRow(row.line, Trim(cell(columns.image)), columns.label ? Trim(cell(*columns.label)) : ""));
    for (const size_t column : columns.values) table.cells.Add(AsUtf8(cell(column)));
  }
  if (table.rows.empty()) throw Error("the file has a header, but no rows");
  return table;
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return Trim(line);
}

// One line alone could as well be a whole JSON file, so it counts only where its keys have been named.
bool IsJsonLines(std::string_view text, bool one_line_counts) {
  text = Trim(text);
  const std::string_view first = TakeLine(text);
  return first.starts_with('{') && (one_line_counts || !text.empty()) && FaultOfJson(first).empty();
}

std::string PlainText(const nlohmann::json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return {};
  return found->is_string() ? found->get<std::string>() : found->dump();
}

// The keys of the images and the classes, found as a header's columns are.
ColumnNames FindJsonKeys(const nlohmann::json& first, uint32_t line, const WantedColumns& wanted) {
  std::vector<TextRow> rows = {{line}, {line}};
  std::vector<std::string> values;
  for (const auto& member : first.items()) {
    rows[0].cells.push_back(member.key());
    rows[1].cells.push_back(PlainText(first, member.key()));
    if (std::ranges::count(wanted.values, member.key()) > 0) values.push_back(member.key());
  }
  return FindFieldColumns(rows, wanted.names, values, wanted.classes, &rows[0]).names;
}

LabelTable ParseJsonLines(std::string_view text, const WantedColumns& wanted) {
  LabelTable table{.cells = TableCells(wanted.values.size(), /*are_json=*/true)};
  std::vector<bool> seen(wanted.values.size());
  std::string keys;
  for (uint32_t line = 1; !text.empty(); ++line) {
    const std::string_view source = TakeLine(text);
    if (source.empty()) continue;
    if (const std::string fault = FaultOfJson(source); !fault.empty()) FailAtLine(line, fault);
    const nlohmann::json object = nlohmann::json::parse(source);
    if (!object.is_object() || object.empty()) FailAtLine(line, "expected a JSON object that names an image");
    if (table.rows.empty()) {
      table.columns = FindJsonKeys(object, line, wanted);
      table.has_classes = !table.columns.label.empty();
      for (const auto& member : object.items()) keys += (keys.empty() ? "" : ", ") + member.key();
    }
    table.rows.push_back(MakeLabelRow(line, PlainText(object, table.columns.image),
                                      table.has_classes ? PlainText(object, table.columns.label) : ""));
    for (size_t i = 0; i < seen.size(); ++i) {
      const auto found = object.find(wanted.values[i]);
      seen[i] = seen[i] || found != object.end();
      table.cells.Add(found != object.end() ? found->dump() : "");
    }
  }
  if (const auto unseen = std::find(seen.begin(), seen.end(), false); unseen != seen.end()) {
    throw Error(fmt::format("no line has the key {}. The first has {}", Quoted(wanted.values[unseen - seen.begin()]),
                            Quoted(keys)));
  }
  if (!table.has_classes && !wanted.may_lack_classes) {
    throw Error(fmt::format("it is JSON Lines, and none of its keys {} is called label or class", Quoted(keys)));
  }
  return table;
}

// As the lists of a split in PASCAL VOC.
std::optional<LabelTable> ParseListOfImages(std::string_view text) {
  LabelTable table{.has_classes = false};
  for (const TextRow& row : SplitRows(text, GuessDelimiter(text))) {
    if (row.cells.size() > 1) return {};
    table.rows.push_back(MakeLabelRow(row.line, row.cells[0], ""));
  }
  return table.rows.empty() ? std::nullopt : std::optional(std::move(table));
}

}  // namespace

LabelTable ParseLabelTable(std::string bytes, const WantedColumns& wanted) {
  const std::string text = DecodeText(bytes);
  std::string().swap(bytes);
  if (IsJsonLines(text, !wanted.values.empty())) return ParseJsonLines(text, wanted);
  if (const char* const kind = StructuredKind(text)) {
    throw Error(fmt::format(
        "it is {}, which cannot be read as labels. Give CSV, TSV or JSON Lines with a row for each image", kind));
  }
  if (!wanted.values.empty()) return ParseDelimitedFields(text, wanted);
  if (wanted.may_lack_classes && wanted.names.label.empty()) {
    if (std::optional<LabelTable> list = ParseListOfImages(text)) return std::move(*list);
  }
  return ParseLabelText(text, wanted.names);
}

}  // namespace seekless::converter
