// Splits text into rows of cells.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace seekless::converter {

// A table's form shows in this many of its first rows.
inline constexpr size_t kTopRows = 22;

// As a delimiter: any run of spaces and tabs.
inline constexpr char kSpaceDelimiter = ' ';

struct TextRow {
  uint32_t line = 0;
  std::vector<std::string> cells;  // the last one is not empty
};

// "JSON" or "XML" for text that is one of those and no table, or else null.
const char* StructuredKind(std::string_view text);

// The tab, semicolon, comma or bar that first sets a heading or an image's file name apart. Where the first lines have
// neither, it is the one that most of them hold. Failing that, it is kSpaceDelimiter.
char FindDelimiter(std::string_view text, const std::function<bool(std::string_view)>& is_heading);

// Leaves out empty rows and comments. What is inside CSV's quotes stays exactly as it is, and any other cell is
// trimmed. A cell that only starts with a quote, as speech does, keeps it.
class RowCursor {
 public:
  // `text` comes from DecodeLines.
  RowCursor(std::string_view text, char delimiter);

  // Returns false at the end. Throws Error for a quote that its row leaves open, except in a TSV, which need not quote.
  bool Next(TextRow& row);

 private:
  std::string TakeCell();
  bool SpansRows(std::string_view quoted) const;

  std::string_view text_;
  char delimiter_;
  bool names_files_ = false;  // whether the images have their extensions
  uint32_t line_ = 1;
};

// Joins the words of a list's row into an image and a class, which may both hold spaces. The image ends at the first
// word with an image's extension, or else is the first word. A number in front of an image alone is its label.
void JoinWords(TextRow& row);

}  // namespace seekless::converter
