#include "converter/labels/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "converter/plain_text.h"
#include "converter/source/names.h"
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

bool IsHeadingAmong(std::string_view cell, const auto& headings) {
  std::string heading = LowerCase(Trim(cell));
  std::erase_if(heading, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return std::find(headings.begin(), headings.end(), heading) != headings.end();
}

bool IsSpelledAlike(std::string_view a, std::string_view b) {
  return LowerCase(Composed(Trim(a))) == LowerCase(Composed(Trim(b)));
}

bool NamesImageFile(const TextRow& row) { return std::ranges::any_of(row.cells, HasImageExtension); }

// "image", "label", "fold"
std::string ListCells(const TextRow& row) {
  constexpr size_t kMostShown = 20;
  std::string list;
  for (size_t i = 0; i < std::min(row.cells.size(), kMostShown); ++i)
    list += (i > 0 ? ", " : "") + Quoted(row.cells[i]);
  return row.cells.size() > kMostShown ? list + ", ..." : list;
}

class ColumnFinder {
 public:
  ColumnFinder(std::span<const TextRow> top, const TextRow* header, const WantedColumns& wanted)
      : wanted_(wanted), header_(header) {
    auto first = header != nullptr ? top.begin() + (header - top.data()) + 1 : top.begin();
    const auto named = std::find_if(first, top.end(), NamesImageFile);
    sample_ = named != top.end() ? &*named : &top.back();
    if (header == nullptr && named != top.end()) {
      // Shorter rows above the first image are a title. One as long is a header with words that we do not know. In a
      // plain list it may also name an image without its extension, which shows once the rows meet the images.
      first = named;
      const auto follows_long_row = [&] {
        return first != top.begin() && first[-1].cells.size() >= named->cells.size();
      };
      if (named->cells.size() > 2 || !wanted.values.empty()) {
        if (follows_long_row()) header_ = &first[-1];
      } else {
        while (follows_long_row() && first[-1].cells.size() <= 2) --first;
      }
    }
    rows_ = {first, top.end()};
    const auto widest = std::ranges::max_element(rows_, {}, [](const TextRow& row) { return row.cells.size(); });
    top_ = header_ != nullptr ? header_ : &*widest;
    columns_.count = top_->cells.size();
    columns_.first_row = first - top.begin();
  }

  Columns Find(bool needs_heading) {
    for (const std::string& name : wanted_.values) columns_.values.push_back(Called(name));
    if (!wanted_.names.label.empty()) columns_.label = Called(wanted_.names.label);
    columns_.image = wanted_.names.image.empty() ? FindImages() : Called(wanted_.names.image);
    if (columns_.image == columns_.label) FailAtLine(top_->line, "the images and their classes cannot be one column");
    if (!columns_.label && wanted_.classes) columns_.label = FindClasses(needs_heading);
    if (!columns_.label && !wanted_.may_lack_classes) FailWithoutClasses();
    columns_.names = {NameOf(columns_.image), columns_.label ? NameOf(*columns_.label) : ""};
    return columns_;
  }

 private:
  static std::string_view CellOf(const TextRow* row, size_t column) {
    return row != nullptr && column < row->cells.size() ? Trim(row->cells[column]) : "";
  }

  std::string NameOf(size_t column) const {
    return CellOf(header_, column).empty() ? std::to_string(column + 1) : std::string(CellOf(header_, column));
  }

  std::vector<size_t> Where(const auto& holds) const {
    std::vector<size_t> columns;
    for (size_t column = 0; column < columns_.count; ++column) {
      if (holds(column)) columns.push_back(column);
    }
    return columns;
  }

  bool IsFree(size_t column) const {
    return column != columns_.label && std::ranges::count(columns_.values, column) == 0;
  }
  bool HoldsImages(size_t column) const { return HasImageExtension(CellOf(sample_, column)); }
  bool IsFilled(size_t column) const {
    return !CellOf(header_, column).empty() ||
           std::ranges::any_of(rows_, [&](const TextRow& row) { return !CellOf(&row, column).empty(); });
  }

  // A heading that is spelled exactly so, or else but for case and the composing of accents, or else a number.
  size_t Called(const std::string& name) const {
    std::vector<size_t> found = Where([&](size_t column) { return CellOf(header_, column) == name; });
    if (found.empty()) found = Where([&](size_t column) { return IsSpelledAlike(CellOf(header_, column), name); });
    if (found.size() > 1) {
      FailAtLine(top_->line, fmt::format("two columns are called {}. Give the number of one, from 1", Quoted(name)));
    }
    const size_t column = found.empty() ? static_cast<size_t>(ParseWholeNumber(name).value_or(0)) - 1 : found[0];
    if (column < columns_.count) return column;
    FailAtLine(top_->line, fmt::format("there is no column {}. The line has {}", Quoted(name), ListCells(*top_)));
  }

  void RefuseRivals(const std::vector<size_t>& columns, const char* role, const char* option) const {
    if (columns.size() < 2) return;
    FailAtLine(top_->line,
               fmt::format("both {} and {} could be the {} column. Choose one with {}", Quoted(NameOf(columns[0])),
                           Quoted(NameOf(columns[1])), role, internal::Option(option)));
  }

  size_t FindImages() const {
    const auto is_headed = [&](size_t column) { return IsHeadingAmong(CellOf(header_, column), kImageHeadings); };
    // Of several columns of file names, as where one is of masks, the heading decides, or else the order.
    std::vector<size_t> found = Where([&](size_t column) { return HoldsImages(column) && is_headed(column); });
    if (found.empty()) found = Where([&](size_t column) { return HoldsImages(column); });
    if (!found.empty()) return found[0];
    found = Where(is_headed);
    if (found.empty()) {
      found = Where([&](size_t column) { return IsHeadingAmong(CellOf(header_, column), kWeakImageHeadings); });
    }
    if (found.size() > 1) std::erase_if(found, [&](size_t column) { return !IsFree(column); });
    RefuseRivals(found, "image", "image_column");
    if (found.empty()) found = Where([&](size_t column) { return IsFree(column) && IsFilled(column); });
    if (found.size() == 1 || (!found.empty() && header_ == nullptr)) return found[0];
    FailAtLine(top_->line, fmt::format("nothing says which column holds the images. Give its heading or number with "
                                       "{}. The line has {}",
                                       internal::Option("image_column"), ListCells(*top_)));
  }

  std::optional<size_t> FindClasses(bool needs_heading) const {
    const std::vector<size_t> others = Where([&](size_t column) {
      return column != columns_.image && IsFree(column) && IsFilled(column) && !HoldsImages(column);
    });
    std::vector<size_t> headed = others;
    std::erase_if(headed, [&](size_t column) { return !IsHeadingAmong(CellOf(header_, column), kClassHeadings); });
    RefuseRivals(headed, "class", "label_column");
    if (!headed.empty()) return headed[0];
    if (needs_heading || others.empty()) return {};
    // Tiny ImageNet has no header, and follows the class's name with a box.
    const auto is_number = [&](size_t column) { return IsNumber(CellOf(sample_, column)); };
    const bool has_box = header_ == nullptr && others.size() == 1 + kBoxNumbers && !is_number(others[0]) &&
                         std::all_of(others.begin() + 1, others.end(), is_number);
    if (others.size() > 1 && !has_box) FailWithoutClasses();
    return others[0];
  }

  [[noreturn]] void FailWithoutClasses() const {
    if (columns_.count > 1) {
      FailAtLine(top_->line, fmt::format("there are {} columns, and nothing says which is the class. Give its heading "
                                         "or number with {}. The line has {}",
                                         columns_.count, internal::Option("label_column"), ListCells(*top_)));
    }
    FailAtLine(sample_->line,
               fmt::format("expected an image's name and its class, but found only {}{}", Quoted(CellOf(sample_, 0)),
                           ParseWholeNumber(CellOf(sample_, 0))
                               ? ". For ImageNet's ground truth, give the whole devkit archive, since its "
                                 "numbers are not the labels"
                               : ""));
  }

  const WantedColumns& wanted_;
  const TextRow* header_;
  std::span<const TextRow> rows_;  // below the header
  const TextRow* sample_;          // the first that names an image file, if any does
  const TextRow* top_;             // the header, or else the longest row
  Columns columns_;
};

}  // namespace

bool IsKnownHeading(std::string_view cell, const WantedColumns& wanted) {
  const auto is_it = [&](const std::string& name) {
    return !name.empty() && !ParseWholeNumber(name) && IsSpelledAlike(cell, name);
  };
  return IsHeadingAmong(cell, kImageHeadings) || IsHeadingAmong(cell, kWeakImageHeadings) ||
         is_it(wanted.names.image) || is_it(wanted.names.label) || std::ranges::any_of(wanted.values, is_it);
}

TextRow* FindHeader(std::span<TextRow> top, const WantedColumns& wanted) {
  const auto first_image = std::ranges::find_if(top, NamesImageFile);
  TextRow* header = nullptr;
  ptrdiff_t most = 0;
  for (TextRow& row : std::span(top.begin(), first_image)) {
    // Where the images' names have no extension, a word such as "target" could as well be a row's class.
    const ptrdiff_t known = std::ranges::count_if(row.cells, [&](const std::string& cell) {
      return IsKnownHeading(cell, wanted) || (first_image != top.end() && IsHeadingAmong(cell, kClassHeadings));
    });
    if (known > most) header = &row;
    most = std::max(most, known);
  }
  return header;
}

Columns FindColumns(std::span<const TextRow> top, const TextRow* header, const WantedColumns& wanted,
                    bool needs_heading) {
  return ColumnFinder(top, header, wanted).Find(needs_heading);
}

}  // namespace seekless::converter
