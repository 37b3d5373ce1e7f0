// What a table says of each image: its class, and the cells that its fields come from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace seekless::converter {

inline constexpr size_t kBoxNumbers = 4;

struct LabelRow {
  uint32_t line = 0;
  std::string image;  // with '/'; perhaps without its folders or its extension
  std::string value;  // a class name or number; empty where the row gives none
};

// Each is a heading, or a number from 1.
struct ColumnNames {
  std::string image;
  std::string label;
};

struct WantedColumns {
  ColumnNames names;                // one that is empty is inferred
  std::vector<std::string> values;  // each a heading, or a number from 1
  bool classes = true;              // whether to look for a column of classes
  bool may_lack_classes = false;
};

// What bears on finding the image that a row names.
struct MatchRules {
  std::string encoding;  // of the images' paths that are not UTF-8
  std::string split;     // of the source, as SplitOfSources gives it. Rows of another split name none of its images.
};

// The cells of the columns that fields come from, row after row. A table may have millions, so they share one string.
class TableCells {
 public:
  TableCells() = default;
  TableCells(size_t columns, bool are_json) : columns_(columns), are_json_(are_json) {}

  size_t columns() const { return columns_; }
  // Whether each is a JSON value, or empty where its line lacks the key.
  bool are_json() const { return are_json_; }
  uint64_t memory_bytes() const { return text_.size() + ends_.size() * sizeof(size_t); }

  void Add(std::string_view cell) { ends_.push_back(text_.append(cell).size()); }
  std::string_view At(size_t row, size_t column) const {
    const size_t place = row * columns_ + column;
    const size_t begin = place == 0 ? 0 : ends_[place - 1];
    return std::string_view(text_).substr(begin, ends_[place] - begin);
  }

 private:
  size_t columns_ = 0;
  bool are_json_ = false;
  std::string text_;
  std::vector<size_t> ends_;
};

struct LabelTable {
  std::vector<LabelRow> rows;
  ColumnNames columns;  // those that were read
  bool has_classes = true;
  TableCells cells;
  MatchRules matching;
};

// From the cells of an image and its class, less the spaces around them.
LabelRow MakeLabelRow(uint32_t line, std::string_view image, std::string_view value);

// An image's name as a row holds it.
std::string WithForwardSlashes(std::string_view cell);

}  // namespace seekless::converter
