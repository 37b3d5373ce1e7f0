// Splits text into rows of cells.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace seekless::converter {

// As a delimiter: the space between a path, which may itself hold spaces, and its label.
inline constexpr char kSpaceDelimiter = ' ';

struct TextRow {
  uint32_t line = 0;
  std::vector<std::string> cells;  // trimmed and without quotes; the last one is not empty
};

// "JSON" or "XML" for text that is one of those and no table, or else null.
const char* StructuredKind(std::string_view text);

// The tab, semicolon, comma, bar or kSpaceDelimiter that best splits the first lines into an image and something else.
char GuessDelimiter(std::string_view text);

// `text` comes from DecodeText. Leaves out empty rows and comments. Throws Error for a quote that is never closed.
std::vector<TextRow> SplitRows(std::string_view text, char delimiter);

// Splits as SplitRows does, but a row at a time, and for cells that may be prose. What is inside quotes stays exactly
// as it is. A cell that only starts with a quote, as speech does, keeps it. Comments are rows like any other.
class RowCursor {
 public:
  RowCursor(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

  // Returns false at the end. Throws Error for a quote that is never closed, except in a TSV, which need not quote.
  bool Next(TextRow& row);

 private:
  std::string TakeCell();

  std::string_view text_;
  char delimiter_;
  uint32_t line_ = 1;
};

// Throws Error.
[[noreturn]] void FailOnExtraCells(const TextRow& row, size_t columns, char delimiter);

// Makes each word a cell, if all the rows of kSpaceDelimiter below the first few have equally many, and over two.
void SplitIntoWords(std::vector<TextRow>& rows);

}  // namespace seekless::converter
