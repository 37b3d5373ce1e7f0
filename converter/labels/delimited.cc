#include "converter/labels/delimited.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "converter/plain_text.h"
#include "converter/source/names.h"

namespace seekless::converter {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kGuessingBytes = 16 << 10;
constexpr size_t kNowhere = std::string_view::npos;

// Takes a cell in CSV's quotes from the front of `text`. Gives nothing if they are never closed.
std::optional<std::string> TakeQuoted(std::string_view& text) {
  std::string cell;
  for (text.remove_prefix(1);;) {
    const size_t quote = text.find('"');
    if (quote == kNowhere) return {};
    cell += text.substr(0, quote);
    text.remove_prefix(quote + 1);
    if (!text.starts_with('"')) return cell;
    cell += '"';
    text.remove_prefix(1);
  }
}

std::optional<Cells> TakeDelimitedRow(std::string_view& text, char delimiter) {
  const char ends[] = {delimiter, '\n', 0};
  for (Cells cells;;) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
    std::optional<std::string> cell = text.starts_with('"') ? TakeQuoted(text) : "";
    if (!cell) return {};
    const size_t end = std::min(text.size(), text.find_first_of(ends));
    cells.emplace_back(Trim(cell->append(text.substr(0, end))));
    const bool row_ends = end == text.size() || text[end] == '\n';
    text.remove_prefix(std::min(text.size(), end + 1));
    if (row_ends) return cells;
  }
}

std::string Unquoted(std::string_view cell) {
  cell = Trim(cell);
  const bool quoted = cell.size() >= 2 && (cell[0] == '"' || cell[0] == '\'') && cell.back() == cell[0];
  return std::string(quoted ? cell.substr(1, cell.size() - 2) : cell);
}

// The path ends at the last word with an image's extension, or else before the last word.
Cells TakeSpacedRow(std::string_view& text) {
  const size_t end = std::min(text.size(), text.find('\n'));
  const std::string_view line = Trim(text.substr(0, end));
  text.remove_prefix(std::min(text.size(), end + 1));
  const std::vector<std::string_view> words = SplitWords(line);
  if (words.size() < 2) return {Unquoted(line)};
  const auto image = std::find_if(words.rbegin(), words.rend(), [](std::string_view word) {
    return HasImageExtension(word.substr(0, word.find_last_not_of("\"'") + 1));
  });
  std::string_view before_cut = image == words.rend() ? words[words.size() - 2] : *image;
  if (image == words.rbegin() && ParseWholeNumber(words[0])) before_cut = words[0];  // the label comes first
  const size_t cut = before_cut.data() + before_cut.size() - line.data();
  return {Unquoted(line.substr(0, cut)), Unquoted(line.substr(cut))};
}

std::optional<Cells> TakeRow(std::string_view& text, char delimiter) {
  std::optional<Cells> cells = delimiter == kSpaceDelimiter ? TakeSpacedRow(text) : TakeDelimitedRow(text, delimiter);
  while (cells && !cells->empty() && cells->back().empty()) cells->pop_back();
  return cells;
}

bool NamesImage(const Cells& cells) { return std::any_of(cells.begin(), cells.end(), HasImageExtension); }

}  // namespace

const char* StructuredKind(std::string_view text) {
  text = Trim(text);
  if (text.starts_with("<?xml")) return "XML";
  if (!text.starts_with('{') && !text.starts_with('[')) return nullptr;
  // A file's name may start with a bracket too. JSON Lines is valid up to its first line's end.
  const bool is_json = Trim(text.substr(1)).find_first_of("{\"") == 0 || nlohmann::json::accept(text) ||
                       nlohmann::json::accept(text.substr(0, text.find('\n')));
  return is_json ? "JSON" : nullptr;
}

char GuessDelimiter(std::string_view text) {
  std::vector<std::string_view> lines = SplitLines(text.substr(0, kGuessingBytes));
  std::erase_if(lines, [](std::string_view line) { return line.find_first_not_of(" \t,;|") == kNowhere; });
  char best = kSpaceDelimiter;
  std::pair<size_t, size_t> best_score;
  for (const char delimiter : {'\t', ';', ',', '|', kSpaceDelimiter}) {
    size_t split = 0;
    size_t with_image = 0;
    for (std::string_view line : lines) {
      const std::optional<Cells> cells = TakeRow(line, delimiter);
      if (!cells || cells->size() < 2) continue;
      ++split;
      with_image += NamesImage(*cells);
    }
    // Titles, names and boxes have spaces too, so a split at a space counts half.
    const std::pair score(3 * with_image > lines.size() ? with_image : 0,
                          delimiter == kSpaceDelimiter ? split : 2 * split);
    if (score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

std::vector<TextRow> SplitRows(std::string_view text, char delimiter) {
  std::vector<TextRow> rows;
  for (uint32_t line = 1; !text.empty();) {
    const std::string_view before = text;
    std::optional<Cells> cells = TakeRow(text, delimiter);
    if (!cells) FailAtLine(line, "a quote is opened and never closed");
    const bool is_comment =
        !cells->empty() && cells->front().starts_with('#') && (cells->front().starts_with("# ") || !NamesImage(*cells));
    if (!cells->empty() && !is_comment) rows.push_back({line, std::move(*cells)});
    line += std::count(before.begin(), before.end() - text.size(), '\n');
  }
  return rows;
}

bool RowCursor::Next(TextRow& row) {
  for (row.cells.clear(); row.cells.empty() && !text_.empty(); ++line_) {
    row.line = line_;
    for (bool row_ends = false; !row_ends; text_.remove_prefix(std::min<size_t>(text_.size(), 1))) {
      row.cells.push_back(TakeCell());
      row_ends = !text_.starts_with(delimiter_);
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  return !row.cells.empty();
}

// Leaves the delimiter or the line's end at the front.
std::string RowCursor::TakeCell() {
  const char ends[] = {delimiter_, '\n', 0};
  const auto take_plain = [&](std::string_view& text) {
    const std::string_view cell = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(cell.size());
    return Trim(cell);
  };
  text_.remove_prefix(std::min(text_.size(), text_.find_first_not_of(' ')));
  if (std::string_view rest = text_; rest.starts_with('"')) {
    std::optional<std::string> quoted = TakeQuoted(rest);
    if (!quoted && delimiter_ != '\t') FailAtLine(line_, "a quote is opened and never closed");
    if (quoted && take_plain(rest).empty()) {
      text_ = rest;
      line_ += std::count(quoted->begin(), quoted->end(), '\n');
      return std::move(*quoted);
    }
  }
  return std::string(take_plain(text_));
}

void FailOnExtraCells(const TextRow& row, size_t columns, char delimiter) {
  FailAtLine(row.line, fmt::format("expected {} columns, but found {}. Put quotes around a cell that holds {}", columns,
                                   row.cells.size(), Quoted(std::string(1, delimiter))));
}

void SplitIntoWords(std::vector<TextRow>& rows) {
  constexpr size_t kMostTitleRows = 2;
  std::vector<TextRow> split;
  for (const TextRow& row : rows) {
    Cells& words = split.emplace_back(TextRow{row.line}).cells;
    for (const std::string& cell : row.cells) {
      for (const std::string_view word : SplitWords(cell)) words.emplace_back(word);
    }
    if (split.size() > kMostTitleRows + 1 && words.size() != split[kMostTitleRows].cells.size()) return;
  }
  const size_t count = split.back().cells.size();
  if (count <= 2) return;
  // As in R's tables and CelebA's, the header may have no word for the first column.
  for (size_t i = 0; i < std::min(split.size(), kMostTitleRows); ++i) {
    Cells& words = split[i].cells;
    if (words.size() + 1 == count && !NamesImage(words)) words.emplace(words.begin());
  }
  rows = std::move(split);
}

}  // namespace seekless::converter
