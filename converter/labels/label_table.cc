#include "converter/labels/label_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>

#include "converter/labels/delimited.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/error.h"

namespace seekless::converter {
namespace {

// Headings, in lower case and without separators.
constexpr std::array kImageHeadings = {"image",   "imagename", "imagepath", "imagefile", "img",   "imgname",
                                       "imgpath", "file",      "filename",  "filepath",  "fname", "path"};
constexpr std::array kWeakImageHeadings = {"imageid", "imgid", "id", "name"};
constexpr std::array kClassHeadings = {"label",   "labels",    "labelid",    "labelname",       "class",
                                       "classid", "classname", "classlabel", "category",        "categoryid",
                                       "target",  "synset",    "wnid",       "predictionstring"};
constexpr size_t kMaxRowsAboveHeader = 20;
constexpr size_t kBoxNumbers = 4;

struct Columns {
  size_t image = 0;
  size_t value = 1;
  size_t count = 2;
  size_t first_row = 0;
  const TextRow* header = nullptr;
};

std::vector<size_t> ColumnsHeaded(const TextRow& row, const auto& headings) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < row.cells.size(); ++i) {
    std::string heading = LowerCase(row.cells[i]);
    std::erase_if(heading, [](char c) { return c == ' ' || c == '_' || c == '-'; });
    if (std::find(headings.begin(), headings.end(), heading) != headings.end()) columns.push_back(i);
  }
  return columns;
}

std::optional<size_t> ImageColumn(const TextRow& row) {
  const auto cell = std::find_if(row.cells.begin(), row.cells.end(), HasImageExtension);
  return cell == row.cells.end() ? std::nullopt : std::optional<size_t>(cell - row.cells.begin());
}

std::optional<Columns> ColumnsFromHeader(std::span<const TextRow> rows) {
  for (size_t i = 0; i < std::min(rows.size(), kMaxRowsAboveHeader) && !ImageColumn(rows[i]); ++i) {
    const TextRow& row = rows[i];
    const std::vector<size_t> values = ColumnsHeaded(row, kClassHeadings);
    std::vector<size_t> images = ColumnsHeaded(row, kImageHeadings);
    if (images.empty()) images = ColumnsHeaded(row, kWeakImageHeadings);
    if (const auto seen = i + 1 < rows.size() ? ImageColumn(rows[i + 1]) : std::nullopt) images = {*seen};
    if (images.empty() || values.empty() || images[0] == values[0]) continue;
    const std::vector<size_t>& rivals = values.size() > 1 ? values : images;
    if (rivals.size() > 1) {
      FailAtLine(row.line, fmt::format("both {} and {} could be the {} column. Remove or rename one of them",
                                       Quoted(row.cells[rivals[0]]), Quoted(row.cells[rivals[1]]),
                                       values.size() > 1 ? "class" : "image"));
    }
    return Columns{images[0], values[0], std::max(row.cells.size(), images[0] + 1), i + 1, &row};
  }
  return {};
}

bool AreNumbers(const auto& words) {
  return std::all_of(words.begin(), words.end(), [](std::string_view word) { return ParseWholeNumber(word); });
}

// Titles and unknown headers are the rows above the first one that looks like most.
Columns ColumnsFromData(std::span<const TextRow> rows) {
  const auto shape = [](const TextRow& row) { return std::pair(ImageColumn(row), row.cells.size()); };
  std::map<decltype(shape(rows[0])), size_t> counts;
  for (const TextRow& row : rows) ++counts[shape(row)];
  const auto weight = [](const auto& entry) {
    return std::tuple(entry.first.first.has_value(), entry.first.second > 1, entry.second);
  };
  const auto usual = std::max_element(counts.begin(), counts.end(), [&](const auto& a, const auto& b) {
                       return weight(a) < weight(b);
                     })->first;
  const TextRow& sample = *std::find_if(rows.begin(), rows.end(), [&](const auto& row) { return shape(row) == usual; });
  const auto first = std::find_if(rows.begin(), rows.end(), [&](const TextRow& row) {
    // Some names of the list may lack their extension. Then the label is a number, or comes again.
    const auto has_same_class = [&](const TextRow& other) {
      return &other != &row && other.cells.back() == row.cells.back();
    };
    return &row == &sample || ImageColumn(row) ||
           (row.cells.size() == usual.second && &row - rows.data() < ptrdiff_t{kMaxRowsAboveHeader} &&
            std::any_of(&sample, rows.data() + rows.size(), has_same_class));
  });
  const size_t image = usual.first.value_or(0);
  const size_t count = usual.second;
  if (count == 1) {
    FailAtLine(sample.line,
               fmt::format("expected an image's name and its class, but found only {}{}", Quoted(sample.cells[0]),
                           ParseWholeNumber(sample.cells[0])
                               ? ". For ImageNet's ground truth, give the whole devkit archive, since its "
                                 "numbers are not the labels"
                               : ""));
  }
  const bool has_box = image == 0 && count == 2 + kBoxNumbers && AreNumbers(std::span(sample.cells).subspan(2));
  if (count > 2 && !has_box) {
    FailAtLine(sample.line, fmt::format("there are {} columns, and nothing says which is the class. Add a header that "
                                        "calls one \"image\" and one \"label\"",
                                        count));
  }
  return {image, image == 0 ? size_t{1} : 0, count, static_cast<size_t>(first - rows.begin())};
}

// A spreadsheet's table need not start in its first column.
void RemoveEmptyColumns(std::vector<TextRow>& rows) {
  size_t empty = SIZE_MAX;
  for (const TextRow& row : rows) {
    const auto filled = std::find_if(row.cells.begin(), row.cells.end(), [](const auto& c) { return !c.empty(); });
    empty = std::min<size_t>(empty, filled - row.cells.begin());
  }
  for (TextRow& row : rows) row.cells.erase(row.cells.begin(), row.cells.begin() + empty);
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

std::string WithForwardSlashes(std::string_view cell) {
  std::string path = AsUtf8(cell);
  std::replace(path.begin(), path.end(), '\\', '/');
  path.erase(std::unique(path.begin(), path.end(), [](char a, char b) { return a == '/' && b == '/'; }), path.end());
  return path.starts_with("./") ? path.substr(2) : path;
}

}  // namespace

LabelTable ParseLabelTable(std::string_view bytes) {
  const std::string text = DecodeText(bytes);
  const char delimiter = GuessDelimiter(text);
  std::vector<TextRow> rows = SplitRows(text, delimiter);
  if (rows.empty()) throw Error("the file is empty");
  RemoveEmptyColumns(rows);
  const std::optional<Columns> headed = ColumnsFromHeader(rows);
  const Columns columns = headed ? *headed : ColumnsFromData(rows);

  LabelTable table{.is_caffe_list = delimiter == kSpaceDelimiter};
  for (TextRow& row : std::span(rows).subspan(columns.first_row)) {
    if (columns.header != nullptr && row.cells == columns.header->cells) continue;  // files that were joined
    if (row.cells.size() > columns.count) {
      FailAtLine(row.line, fmt::format("expected {} columns, but found {}. Put quotes around a cell that holds {}",
                                       columns.count, row.cells.size(), Quoted(std::string(1, delimiter))));
    }
    const auto cell = [&](size_t column) {
      return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
    };
    table.rows.push_back(
        {row.line, WithForwardSlashes(cell(columns.image)), ClassInCell(cell(columns.value), row.line)});
    row.cells = {};
  }
  if (table.rows.empty()) throw Error("the file has a header, but no labels");
  return table;
}

}  // namespace seekless::converter
