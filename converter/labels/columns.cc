#include "converter/labels/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/error.h"
#include "seekless/internal/wording.h"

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

// Of several columns that hold images' names, as where one is of masks, the heading decides.
std::optional<size_t> ImageColumnBelow(const TextRow* header, const TextRow& row) {
  for (const size_t column : header != nullptr ? ColumnsHeaded(*header, kImageHeadings) : std::vector<size_t>()) {
    if (column < row.cells.size() && HasImageExtension(row.cells[column])) return column;
  }
  return ImageColumn(row);
}

// "image", "label", "fold"
std::string ListCells(const TextRow& row) {
  constexpr size_t kMostShown = 20;
  std::string list;
  for (size_t i = 0; i < std::min(row.cells.size(), kMostShown); ++i)
    list += (i > 0 ? ", " : "") + Quoted(row.cells[i]);
  return row.cells.size() > kMostShown ? list + ", ..." : list;
}

std::optional<Columns> ColumnsFromHeader(std::span<const TextRow> rows) {
  for (size_t i = 0; i < std::min(rows.size(), kMaxRowsAboveHeader) && !ImageColumn(rows[i]); ++i) {
    const TextRow& row = rows[i];
    const std::vector<size_t> values = ColumnsHeaded(row, kClassHeadings);
    std::vector<size_t> images = ColumnsHeaded(row, kImageHeadings);
    if (images.empty()) images = ColumnsHeaded(row, kWeakImageHeadings);
    if (const auto seen = i + 1 < rows.size() ? ImageColumnBelow(&row, rows[i + 1]) : std::nullopt) images = {*seen};
    if (images.empty() || values.empty() || images[0] == values[0]) continue;
    const std::vector<size_t>& rivals = values.size() > 1 ? values : images;
    if (rivals.size() > 1) {
      FailAtLine(row.line,
                 fmt::format("both {} and {} could be the {} column. Choose one with {}", Quoted(row.cells[rivals[0]]),
                             Quoted(row.cells[rivals[1]]), values.size() > 1 ? "class" : "image",
                             internal::Option(values.size() > 1 ? "label_column" : "image_column")));
    }
    return Columns{images[0], values[0], std::max(row.cells.size(), images[0] + 1), i + 1, &row};
  }
  return {};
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
  // Tiny ImageNet follows the class with a box, and has no header. One that calls those columns otherwise is right.
  const auto names_box = [](const std::string& heading) {
    return LowerCase(heading).find_first_of("xywh") == 0 || LowerCase(heading).find("box") != std::string::npos;
  };
  const bool is_headed = first != rows.begin() && first[-1].cells.size() == count;
  const bool has_box = image == 0 && count == 2 + kBoxNumbers &&
                       (!is_headed || std::all_of(first[-1].cells.begin() + 2, first[-1].cells.end(), names_box)) &&
                       std::all_of(sample.cells.begin() + 2, sample.cells.end(), ParseWholeNumber);
  if (count > 2 && !has_box) {
    FailAtLine(sample.line, fmt::format("there are {} columns, and nothing says which is the class. Give its heading "
                                        "or number with {}. Line {} has {}",
                                        count, internal::Option("label_column"), rows[0].line, ListCells(rows[0])));
  }
  return {image, image == 0 ? size_t{1} : 0, count, static_cast<size_t>(first - rows.begin())};
}

// Finds the columns where the user has named at least one.
class NamedColumns {
 public:
  NamedColumns(std::span<const TextRow> rows, const ColumnNames& wanted, size_t removed_columns,
               const TextRow* header = nullptr)
      : rows_(rows),
        wanted_(wanted),
        removed_columns_(removed_columns),
        header_(header != nullptr ? header : FindHeader()) {}

  Columns Find() const {
    Columns columns = Outline();
    const std::optional<size_t> image = Given(wanted_.image, columns.count);
    const std::optional<size_t> value = Given(wanted_.label, columns.count);
    columns.image = image ? *image : InferImage(value, columns);
    columns.value =
        value ? *value : Infer(columns.image, columns.count, Headed(kClassHeadings), internal::Option("label_column"));
    if (columns.image == columns.value) FailAtLine(Top().line, "the images and their classes cannot be one column");
    return columns;
  }

  FieldColumns FindWithFields(const std::string& label, std::span<const std::string> values, bool finds_classes) const {
    const Columns outline = Outline();
    FieldColumns columns{.label = Given(label, outline.count), .count = outline.count, .first_row = outline.first_row};
    for (const std::string& name : values) columns.values.push_back(Given(name, outline.count).value_or(0));
    const std::optional<size_t> image = Given(wanted_.image, outline.count);
    columns.image = image ? *image : InferImage(values.empty() ? columns.label : columns.values[0], outline);
    std::vector<size_t> headed = finds_classes && !columns.label ? Headed(kClassHeadings) : std::vector<size_t>();
    std::erase_if(headed, [&](size_t column) {
      return column == columns.image || std::ranges::count(columns.values, column) > 0;
    });
    if (headed.size() > 1) {
      FailAtLine(Top().line, fmt::format("both {} and {} could be the class column. Choose one with {}",
                                         Quoted(Top().cells[headed[0]]), Quoted(Top().cells[headed[1]]),
                                         internal::Option("label_column")));
    }
    if (!headed.empty()) columns.label = headed[0];
    if (columns.image == columns.label) FailAtLine(Top().line, "the images and their classes cannot be one column");
    const auto name_of = [&](size_t column) {
      const bool is_headed = header_ != nullptr && column < header_->cells.size() && !header_->cells[column].empty();
      return is_headed ? AsUtf8(header_->cells[column]) : std::to_string(column + 1);
    };
    columns.names = {name_of(columns.image), columns.label ? name_of(*columns.label) : ""};
    return columns;
  }

 private:
  Columns Outline() const {
    Columns columns{
        .count = 0, .first_row = header_ != nullptr ? header_ - rows_.data() + size_t{1} : 0, .header = header_};
    for (const TextRow& row : header_ != nullptr ? std::span(header_, 1) : rows_) {
      columns.count = std::max(columns.count, row.cells.size());
    }
    return columns;
  }

  static bool IsHeading(const std::string& name) { return !name.empty() && !ParseWholeNumber(name); }
  const TextRow& Top() const { return header_ != nullptr ? *header_ : rows_[0]; }

  const TextRow* FindHeader() const {
    const auto top = rows_.first(std::min(rows_.size(), kMaxRowsAboveHeader));
    if (IsHeading(wanted_.image) || IsHeading(wanted_.label)) {
      const std::string& name = IsHeading(wanted_.label) ? wanted_.label : wanted_.image;
      const auto found = std::ranges::find_if(
          top, [&](const TextRow& row) { return row.cells.size() > 1 && ColumnCalled(row, name); });
      if (found != top.end()) return &*found;
      FailWithoutColumn(*std::ranges::max_element(top, {}, [](const TextRow& row) { return row.cells.size(); }), name);
    }
    const auto data = std::ranges::find_if(top, [](const TextRow& row) { return ImageColumn(row).has_value(); });
    if (data != top.end())
      return data != top.begin() && data[-1].cells.size() >= data->cells.size() ? &data[-1] : nullptr;
    const auto headed = std::ranges::find_if(top, [](const TextRow& row) {
      return !ColumnsHeaded(row, kImageHeadings).empty() || !ColumnsHeaded(row, kWeakImageHeadings).empty();
    });
    return headed != top.end() ? &*headed : nullptr;
  }

  [[noreturn]] static void FailWithoutColumn(const TextRow& row, const std::string& name) {
    FailAtLine(row.line, fmt::format("there is no column {}. The line has {}", Quoted(name), ListCells(row)));
  }

  std::optional<size_t> Given(const std::string& name, size_t count) const {
    if (name.empty()) return {};
    const std::optional<size_t> called = header_ != nullptr ? ColumnCalled(*header_, name) : std::nullopt;
    const size_t numbered = ParseWholeNumber(name).value_or(0) - 1 - removed_columns_;
    if (!called && numbered >= count) FailWithoutColumn(Top(), name);
    return called.value_or(numbered);
  }

  std::vector<size_t> Headed(const auto& headings) const {
    return header_ != nullptr ? ColumnsHeaded(*header_, headings) : std::vector<size_t>();
  }

  size_t InferImage(std::optional<size_t> value, const Columns& columns) const {
    const auto seen =
        columns.first_row < rows_.size() ? ImageColumnBelow(header_, rows_[columns.first_row]) : std::nullopt;
    if (seen) return *seen;
    const std::vector<size_t> headed = Headed(kImageHeadings);
    return Infer(value.value_or(0), columns.count, headed.empty() ? Headed(kWeakImageHeadings) : headed,
                 internal::Option("image_column"));
  }

  size_t Infer(size_t other, size_t count, std::vector<size_t> candidates, const std::string& flag) const {
    if (count == 2) return 1 - other;
    std::erase(candidates, other);
    if (candidates.size() == 1) return candidates[0];
    FailAtLine(Top().line, fmt::format("give {} too. The line has {}", flag, ListCells(Top())));
  }

  std::span<const TextRow> rows_;
  const ColumnNames& wanted_;
  size_t removed_columns_;
  const TextRow* header_;
};

// A spreadsheet's table need not start in its first column. Returns how many went.
size_t RemoveEmptyColumns(std::span<TextRow> rows) {
  size_t empty = SIZE_MAX;
  for (const TextRow& row : rows) {
    const auto filled = std::find_if(row.cells.begin(), row.cells.end(), [](const auto& c) { return !c.empty(); });
    empty = std::min<size_t>(empty, filled - row.cells.begin());
  }
  for (TextRow& row : rows) row.cells.erase(row.cells.begin(), row.cells.begin() + empty);
  return empty;
}

Columns InferColumns(std::span<const TextRow> rows) {
  const std::optional<Columns> headed = ColumnsFromHeader(rows);
  return headed ? *headed : ColumnsFromData(rows);
}

}  // namespace

std::optional<size_t> ColumnCalled(const TextRow& row, std::string_view name) {
  for (const bool exact : {true, false}) {
    const auto fits = [&](std::string_view cell) {
      return exact ? cell == name : LowerCase(Composed(cell)) == LowerCase(Composed(Trim(name)));
    };
    const auto found = std::find_if(row.cells.begin(), row.cells.end(), fits);
    if (found == row.cells.end()) continue;
    if (std::any_of(found + 1, row.cells.end(), fits)) {
      FailAtLine(row.line, fmt::format("two columns are called {}. Give the number of one, from 1", Quoted(name)));
    }
    return found - row.cells.begin();
  }
  return {};
}

FieldColumns FindFieldColumns(std::span<const TextRow> rows, const ColumnNames& wanted,
                              std::span<const std::string> values, bool finds_classes, const TextRow* header) {
  // The header is the row that has a wanted heading.
  const auto heading = std::ranges::find_if(values, [](const std::string& name) { return !ParseWholeNumber(name); });
  const ColumnNames signs{wanted.image, heading != values.end() ? *heading : wanted.label};
  return NamedColumns(rows, signs, 0, header).FindWithFields(wanted.label, values, finds_classes);
}

Columns FindColumns(std::span<TextRow> rows, const ColumnNames& wanted) {
  const size_t removed = RemoveEmptyColumns(rows);
  Columns columns =
      wanted.image.empty() && wanted.label.empty() ? InferColumns(rows) : NamedColumns(rows, wanted, removed).Find();
  // The row above the data is their header, even if its words are unknown.
  const TextRow* const above = columns.first_row > 0 ? &rows[columns.first_row - 1] : nullptr;
  const auto name_of = [&](size_t column) {
    const bool is_headed = above != nullptr && above->cells.size() >= columns.count && !above->cells[column].empty();
    return is_headed ? AsUtf8(above->cells[column]) : std::to_string(removed + column + 1);
  };
  columns.names = {name_of(columns.image), name_of(columns.value)};
  return columns;
}

}  // namespace seekless::converter
