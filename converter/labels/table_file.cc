#include "converter/labels/table_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "converter/encoding.h"
#include "converter/json_text.h"
#include "converter/labels/columns.h"
#include "converter/labels/delimited.h"
#include "converter/plain_text.h"
#include "converter/python_json.h"
#include "seekless/error.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

LabelTable EmptyTable(const Columns& columns, bool cells_are_json) {
  return {.columns = columns.names,
          .has_classes = columns.label.has_value(),
          .cells = TableCells(columns.values.size(), cells_are_json)};
}

// Between spaces, each word is a column only if the options or the header speak of columns.
bool HasColumnsOfWords(std::span<TextRow> top, const WantedColumns& wanted) {
  if (!wanted.values.empty() || !wanted.names.label.empty()) return true;
  const TextRow* const header = FindHeader(top, wanted);
  return header != nullptr && header->cells.size() > 2 && header->cells.size() == top.back().cells.size();
}

LabelTable ParseDelimited(std::string_view text, const WantedColumns& wanted) {
  const char delimiter = FindDelimiter(text, [&](std::string_view cell) { return IsKnownHeading(cell, wanted); });
  RowCursor cursor(text, delimiter);
  std::vector<TextRow> top;
  for (TextRow row; top.size() < kTopRows && cursor.Next(row);) top.push_back(row);
  if (top.empty()) throw Error("the file is empty");
  const bool has_words = delimiter == kSpaceDelimiter && HasColumnsOfWords(top, wanted);
  const bool is_list = delimiter == kSpaceDelimiter && !has_words;
  if (is_list) std::ranges::for_each(top, JoinWords);

  TextRow* const header = FindHeader(top, wanted);
  const std::vector<std::string> headings = header != nullptr ? header->cells : std::vector<std::string>();
  // As in R's tables and CelebA's, the header may have no word for the first column.
  if (has_words && header != nullptr && header->cells.size() + 1 == top.back().cells.size()) {
    header->cells.emplace(header->cells.begin());
  }
  const Columns columns = FindColumns(top, header, wanted, /*needs_heading=*/!wanted.values.empty());

  LabelTable table = EmptyTable(columns, /*cells_are_json=*/false);
  const auto add = [&](TextRow& row) {
    if (row.cells == headings) return;  // files that were joined repeat their header
    // Between spaces, an empty cell would shift the ones after it.
    if (row.cells.size() > columns.count || (has_words && row.cells.size() < columns.count)) {
      FailAtLine(row.line, fmt::format("expected {} columns, but found {}. Put quotes around a cell that holds {}",
                                       columns.count, row.cells.size(), Quoted({&delimiter, 1})));
    }
    row.cells.resize(columns.count);
    table.rows.push_back(
        MakeLabelRow(row.line, row.cells[columns.image], columns.label ? row.cells[*columns.label] : ""));
    for (const size_t column : columns.values) table.cells.Add(row.cells[column]);
  };
  std::ranges::for_each(std::span(top).subspan(columns.first_row), add);
  for (TextRow row; cursor.Next(row); add(row)) {
    if (is_list) JoinWords(row);
  }
  if (table.rows.empty()) throw Error("the file has a header, but no rows");
  return table;
}

bool IsJsonObject(std::string_view line) {
  return Trim(line).starts_with('{') && FaultOfJson(PythonJson().ToStandard(Trim(line))).empty();
}

// One line alone could as well be a whole JSON file, so it counts only where its keys have been named.
bool IsJsonLines(std::string_view text, bool one_line_counts) {
  std::string_view rest = Trim(text);
  if (IsJsonObject(TakeLine(rest))) return one_line_counts || !rest.empty();
  // A title or a comment above the objects is then refused as what it is.
  return IsJsonObject(TakeLine(rest)) && StructuredKind(text) == nullptr;
}

void ForEachObject(std::string_view text, const auto& visit) {
  for (uint32_t line = 1; !text.empty(); ++line) {
    const std::string source = PythonJson().ToStandard(Trim(TakeLine(text)));
    if (source.empty()) continue;
    if (const std::string fault = FaultOfJson(source); !fault.empty()) FailAtLine(line, fault);
    const nlohmann::json object = nlohmann::json::parse(source);
    if (!object.is_object() || object.empty()) FailAtLine(line, "expected a JSON object that names an image");
    visit(line, object);
  }
}

std::string PlainText(const nlohmann::json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return {};
  return found->is_string() ? found->get<std::string>() : found->dump();
}

// The keys of all the lines are the header.
LabelTable ParseJsonLines(std::string_view text, const WantedColumns& wanted) {
  std::map<std::string, std::string> first_values;
  ForEachObject(text, [&](uint32_t, const nlohmann::json& object) {
    for (const auto& member : object.items()) {
      if (std::string& value = first_values[member.key()]; value.empty()) value = PlainText(object, member.key());
    }
  });
  std::vector<TextRow> top = {{1}, {1}};
  for (const auto& [key, value] : first_values) {
    top[0].cells.push_back(key);
    top[1].cells.push_back(value);
  }
  const Columns columns = FindColumns(top, top.data(), wanted, /*needs_heading=*/true);
  const std::vector<std::string>& keys = top[0].cells;

  LabelTable table = EmptyTable(columns, /*cells_are_json=*/true);
  ForEachObject(text, [&](uint32_t line, const nlohmann::json& object) {
    const std::string label = columns.label ? PlainText(object, keys[*columns.label]) : "";
    table.rows.push_back(MakeLabelRow(line, PlainText(object, keys[columns.image]), label));
    for (const size_t column : columns.values) {
      const auto found = object.find(keys[column]);
      table.cells.Add(found != object.end() ? found->dump() : "");
    }
  });
  return table;
}

}  // namespace

LabelTable ParseLabelTable(std::string bytes, const WantedColumns& wanted, const std::string& encoding) {
  const std::string text = DecodeLines(bytes, encoding);
  std::string().swap(bytes);
  const bool is_json_lines = IsJsonLines(text, !wanted.values.empty());
  if (const char* const kind = is_json_lines ? nullptr : StructuredKind(text)) {
    throw Error(
        fmt::format("it is {}, which cannot be read as labels. Give CSV, TSV or JSON Lines with a row for "
                    "each image, or give a COCO file with {}",
                    kind, internal::Option("coco")));
  }
  LabelTable table = is_json_lines ? ParseJsonLines(text, wanted) : ParseDelimited(text, wanted);
  table.matching.encoding = encoding;
  return table;
}

}  // namespace seekless::converter
