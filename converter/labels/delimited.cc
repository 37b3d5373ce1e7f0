#include "converter/labels/delimited.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "converter/plain_text.h"
#include "converter/source/names.h"

namespace seekless::converter {
namespace {

constexpr std::string_view kDelimiters = "\t;,|";

bool MentionsImage(std::string_view line) {
  return std::ranges::any_of(SplitWords(line, " \t;,|\""), HasImageExtension);
}

// A file's name or a caption may start with # too, and # alone heads a column of row numbers.
bool IsComment(std::string_view line) {
  if (!line.starts_with('#')) return line.starts_with("sep=");
  return line.starts_with("# ") || (line.find_first_of(kDelimiters) != 1 && !MentionsImage(line));
}

// Takes a cell in CSV's quotes from the front of `text`. Gives nothing if they are never closed.
std::optional<std::string> TakeQuoted(std::string_view& text) {
  std::string cell;
  for (text.remove_prefix(1);;) {
    const size_t quote = text.find('"');
    if (quote == std::string_view::npos) return {};
    cell += text.substr(0, quote);
    text.remove_prefix(quote + 1);
    if (!text.starts_with('"')) return cell;
    cell += '"';
    text.remove_prefix(1);
  }
}

}  // namespace

const char* StructuredKind(std::string_view text) {
  text = Trim(text);
  if (text.starts_with("<?xml")) return "XML";
  if (!text.starts_with('{') && !text.starts_with('[')) return nullptr;
  // A file's name may start with a bracket too.
  return Trim(text.substr(1)).find_first_of("{\"") == 0 || nlohmann::json::accept(text) ? "JSON" : nullptr;
}

char FindDelimiter(std::string_view text, const std::function<bool(std::string_view)>& is_heading) {
  std::vector<std::string_view> lines;
  while (!text.empty() && lines.size() < kTopRows) {
    const std::string_view line = TakeLine(text);
    if (Trim(line).empty() || IsComment(line)) continue;
    for (const char delimiter : kDelimiters) {
      if (line.find(delimiter) == std::string_view::npos) continue;
      for (const std::string_view cell : SplitWords(line, std::string{delimiter, '"'})) {
        if (HasImageExtension(Trim(cell)) || is_heading(Trim(cell))) return delimiter;
      }
    }
    if (MentionsImage(line)) return kSpaceDelimiter;
    lines.push_back(line);
  }
  for (const char delimiter : kDelimiters) {
    const auto has_it = [&](std::string_view line) { return line.find(delimiter) != std::string_view::npos; };
    if (2 * std::ranges::count_if(lines, has_it) > std::ssize(lines)) return delimiter;
  }
  return kSpaceDelimiter;
}

RowCursor::RowCursor(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {
  for (size_t line = 0; line < kTopRows; ++line) names_files_ |= MentionsImage(TakeLine(text));
}

bool RowCursor::Next(TextRow& row) {
  for (row.cells.clear(); row.cells.empty() && !text_.empty(); ++line_) {
    row.line = line_;
    if (std::string_view rest = text_; IsComment(TakeLine(rest))) {
      text_ = rest;
      continue;
    }
    for (bool row_ends = false; !row_ends; text_.remove_prefix(std::min<size_t>(text_.size(), 1))) {
      row.cells.push_back(TakeCell());
      row_ends = text_.empty() || text_[0] == '\n';
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  return !row.cells.empty();
}

// Whether the quotes are two stray ones in different rows. Each line between them then looks like a row, except for
// the first or the last, whose image lies outside the quotes.
bool RowCursor::SpansRows(std::string_view quoted) const {
  if (quoted.find('\n') == std::string_view::npos) return false;
  const auto is_row = [&](std::string_view line) {
    if (line.find(delimiter_) == std::string_view::npos) return false;
    return names_files_ ? std::ranges::any_of(SplitWords(line, {&delimiter_, 1}), HasImageExtension)
                        : delimiter_ == '\t';
  };
  const auto are_rows = [&](std::string_view text) {
    std::vector<std::string_view> lines = SplitLines(text);
    std::erase_if(lines, [](std::string_view line) { return line.empty() || IsComment(line); });
    return !lines.empty() && std::ranges::all_of(lines, is_row);
  };
  return are_rows(quoted.substr(quoted.find('\n'))) || are_rows(quoted.substr(0, quoted.rfind('\n')));
}

// Leaves the delimiter or the line's end at the front.
std::string RowCursor::TakeCell() {
  const bool is_spaced = delimiter_ == kSpaceDelimiter;
  const char ends[] = {delimiter_, '\n', is_spaced ? '\t' : '\n', 0};
  const auto take_plain = [&](std::string_view& text) {
    const std::string_view cell = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(cell.size());
    return Trim(cell);
  };
  text_.remove_prefix(std::min(text_.size(), text_.find_first_not_of(is_spaced ? " \t" : " ")));
  if (std::string_view rest = text_; rest.starts_with('"')) {
    std::optional<std::string> quoted = TakeQuoted(rest);
    const bool is_closed = quoted && !SpansRows(*quoted);
    if (!is_closed && delimiter_ != '\t') {
      FailAtLine(line_,
                 "a quote is opened, and its row does not close it. Put the whole cell in quotes, and write each quote "
                 "inside it twice");
    }
    if (quoted && is_closed && take_plain(rest).empty()) {
      text_ = rest;
      line_ += std::ranges::count(*quoted, '\n');
      return std::move(*quoted);
    }
  }
  return std::string(take_plain(text_));
}

void JoinWords(TextRow& row) {
  std::vector<std::string>& words = row.cells;
  const auto image = std::ranges::find_if(words, HasImageExtension);
  const bool starts_with_label = image == words.end() - 1 && ParseWholeNumber(words[0]);
  const auto cut = image == words.end() || starts_with_label ? words.begin() + 1 : image + 1;
  words = {fmt::format("{}", fmt::join(words.begin(), cut, " ")), fmt::format("{}", fmt::join(cut, words.end(), " "))};
  if (words.back().empty()) words.pop_back();
}

}  // namespace seekless::converter
