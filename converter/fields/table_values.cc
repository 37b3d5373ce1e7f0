#include "converter/fields/table_values.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <unordered_set>

#include "converter/advice.h"
#include "converter/fields/numbers.h"
#include "converter/fields/tags.h"
#include "converter/json_text.h"
#include "converter/plain_text.h"
#include "converter/python_json.h"
#include "converter/source/names.h"
#include "format/fields.h"
#include "format/limits.h"

namespace seekless::converter {
namespace {

// The columns of one field.
class FieldCells {
 public:
  FieldCells(const LabelTable& table, size_t first, size_t count) : table_(table), first_(first), count_(count) {}

  const LabelTable& table() const { return table_; }
  size_t count() const { return count_; }
  size_t PlaceOf(const LabelRow* row) const { return row - table_.rows.data(); }
  std::string_view Raw(size_t row, size_t column) const { return table_.cells.At(row, first_ + column); }
  bool IsAbsent(size_t row) const { return table_.cells.are_json() && (Raw(row, 0).empty() || Raw(row, 0) == "null"); }

  // As a CSV would have it.
  std::string Plain(size_t row, size_t column) const {
    const std::string_view cell = Raw(row, column);
    if (!table_.cells.are_json()) return std::string(cell);
    return cell.starts_with('"') ? nlohmann::json::parse(cell).get<std::string>()
                                 : std::string(cell == "null" ? "" : cell);
  }

  bool AnyOf(const auto& holds) const {
    for (size_t row = 0; row < table_.rows.size(); ++row) {
      for (size_t column = 0; column < count_; ++column) {
        if (holds(Plain(row, column))) return true;
      }
    }
    return false;
  }

 private:
  const LabelTable& table_;
  size_t first_;
  size_t count_;
};

// How a field's cells are written, which only the whole column can tell.
struct CellStyle {
  bool has_decimal_comma = false;
  char tag_separator = kTagSeparators.back();
  bool minus_one_is_no = false;  // as in CelebA's attributes. Beside zeros it could mean "unsure".
  bool lists_rows = false;       // in a json field
  bool are_strings = false;      // the items of those lists are plain text, and not JSON
};

// Whether any image has rows that differ. Throws Error unless the field can hold them all.
bool HasSeveralValues(const FieldOption& field, const FieldCells& cells, const RowMatches& matches) {
  for (const auto& [earlier, later] : matches.repeats) {
    for (size_t column = 0; column < cells.count(); ++column) {
      const std::string_view first = cells.Raw(cells.PlaceOf(earlier), column);
      const std::string_view second = cells.Raw(cells.PlaceOf(later), column);
      if (first == second) continue;
      if (field.kind == FieldKind::kJson) return true;
      FailAtLine(later->line, fmt::format("it gives {} the value {}, but line {} gives it {}. For a list of each "
                                          "image's values, use {}",
                                          Quoted(later->image), Quoted(second), earlier->line, Quoted(first),
                                          FieldAdvice(field.name, "json", ColumnsOf(field)[column])));
    }
  }
  return false;
}

CellStyle FindCellStyle(const FieldOption& field, const FieldCells& cells, const RowMatches& matches,
                        const Notice& notice) {
  CellStyle style{.has_decimal_comma = field.kind == FieldKind::kFloat && cells.AnyOf(ShowsDecimalComma)};
  style.lists_rows = HasSeveralValues(field, cells, matches);
  style.are_strings = style.lists_rows && !cells.table().cells.are_json() && cells.AnyOf([](std::string_view cell) {
    return !cell.empty() && !FaultOfJson(PythonJson().ToStandard(cell)).empty();
  });
  if (field.kind != FieldKind::kTags) return style;
  if (cells.count() > 1) {
    style.minus_one_is_no = !cells.AnyOf([](std::string_view cell) { return ParseWholeNumber(cell) == 0; });
    return style;
  }
  size_t best = std::string_view::npos;
  std::string example;
  cells.AnyOf([&](std::string_view cell) {
    for (size_t i = 0; i < std::min(best, kTagSeparators.size()) && !IsListOfTags(cell); ++i) {
      if (Trim(cell).find(kTagSeparators[i]) == std::string_view::npos) continue;
      best = i;
      example = cell;
    }
    return best == 0;
  });
  if (best < kTagSeparators.size()) style.tag_separator = kTagSeparators[best];
  if (best == kTagSeparators.size() - 1) {
    notice(
        fmt::format("the tags of the field {} are split at spaces, as in {}. If a tag has several words, end it with |",
                    field.name, Quoted(example)));
  }
  return style;
}

// From all rows, so that the splits that share a table agree.
std::vector<std::string> FindTagNames(const FieldOption& field, const FieldCells& cells, char separator) {
  std::unordered_set<std::string> seen;
  const bool too_many = cells.AnyOf([&](std::string_view cell) {
    for (std::string& tag : SplitTags(cell, separator)) seen.insert(std::move(tag));
    return seen.size() > format::kMaxFieldNames;
  });
  if (too_many) throw Error(fmt::format("the field {} would have over {} tags", field.name, format::kMaxFieldNames));
  if (seen.empty()) throw Error(fmt::format("the column of the field {} holds no tags", field.name));
  std::vector<std::string> names(seen.begin(), seen.end());
  SortTagNames(names);
  return names;
}

void RequireTagsOf(const Field& model, const FieldCells& cells, char separator, const RowMatches& matches) {
  std::unordered_set<std::string> known;
  for (const std::string& name : model.names) known.insert(Composed(name));
  for (const LabelRow* row : matches.by_image) {
    if (row == nullptr) continue;
    for (const std::string& tag : SplitTags(cells.Plain(cells.PlaceOf(row), 0), separator)) {
      if (known.contains(tag)) continue;
      FailAtLine(row->line, fmt::format("the tag {} is not among the {} tags of the existing pack. Correct it, or pack "
                                        "every split from one table, whose rows then give all the tags",
                                        Quoted(tag), known.size()));
    }
  }
}

class TableValues final : public ValueSource {
 public:
  TableValues(Field field, const FieldCells& cells, const CellStyle& style, std::shared_ptr<const RowMatches> matches)
      : ValueSource(std::move(field)), cells_(cells), style_(style), matches_(std::move(matches)) {
    for (const std::string& name : this->field().names) places_.emplace(Composed(name), places_.size());
    if (!style.lists_rows) return;
    for (const auto& [earlier, later] : matches_->repeats) row_before_[cells.PlaceOf(later)] = cells.PlaceOf(earlier);
  }

  SourcedValue ValueOf(const ListedImage&, size_t id) const override {
    const LabelRow* const row = id < matches_->by_image.size() ? matches_->by_image[id] : nullptr;
    if (row == nullptr) FailInField(field(), "", "the table has no row for this image");
    try {
      return {.bytes = Encode(cells_.PlaceOf(row))};
    } catch (const CorruptDataError& error) {
      FailInField(field(), fmt::format("line {}", row->line), error.what());
    }
  }

 private:
  std::vector<uint8_t> Encode(size_t row) const {
    const FieldKind kind = field().kind;
    if (kind == FieldKind::kTags) return format::EncodeTags(cells_.count() > 1 ? TickedTags(row) : ListedTags(row));
    if (kind == FieldKind::kInt || kind == FieldKind::kFloat) {
      std::vector<uint8_t> numbers;
      for (size_t column = 0; column < cells_.count(); ++column) {
        PutNumber(kind, cells_.Plain(row, column), style_.has_decimal_comma, numbers);
      }
      return numbers;
    }
    const std::string text =
        kind == FieldKind::kJson ? (style_.lists_rows ? ListEndingAt(row) : JsonAt(row)) : TextAt(row);
    return {text.begin(), text.end()};
  }

  std::string JsonAt(size_t row) const {
    if (style_.are_strings) return nlohmann::json(std::string(cells_.Raw(row, 0))).dump();
    std::string cell = PythonJson().ToStandard(cells_.Raw(row, 0));
    const std::string fault = cell.empty() ? "it is missing" : FaultOfJson(cell);
    if (!fault.empty()) throw CorruptDataError(fault);
    return cell;
  }

  std::string ListEndingAt(size_t row) const {
    std::vector<std::string> items = {JsonAt(row)};
    while (row_before_.contains(row)) items.push_back(JsonAt(row = row_before_.at(row)));
    std::string list = fmt::format("[{}]", fmt::join(items.rbegin(), items.rend(), ","));
    if (const std::string fault = FaultOfJson(list); !fault.empty()) throw CorruptDataError(fault);
    return list;
  }

  std::string TextAt(size_t row) const {
    if (cells_.IsAbsent(row)) throw CorruptDataError("it is missing");
    if (cells_.table().cells.are_json() && cells_.Raw(row, 0).find_first_of("[{") == 0) {
      throw CorruptDataError("it is a list or an object, which needs the kind json");
    }
    return cells_.Plain(row, 0);
  }

  std::vector<uint32_t> ListedTags(size_t row) const {
    if (cells_.IsAbsent(row)) throw CorruptDataError("it is missing");
    std::vector<uint32_t> tags;
    for (const std::string& tag : SplitTags(cells_.Plain(row, 0), style_.tag_separator))
      tags.push_back(places_.at(tag));
    return tags;
  }

  std::vector<uint32_t> TickedTags(size_t row) const {
    std::vector<uint32_t> tags;
    for (uint32_t column = 0; column < cells_.count(); ++column) {
      const std::string cell = LowerCase(Trim(cells_.Plain(row, column)));
      const std::optional<int64_t> number = ParseWholeNumber(cell);
      if (number == 1 || cell == "true") {
        tags.push_back(column);
      } else if (!cell.empty() && cell != "false" && number != (style_.minus_one_is_no ? -1 : 0)) {
        throw CorruptDataError(
            fmt::format("{} in the column {} is neither 0 nor 1", Quoted(cell), Quoted(field().names[column])));
      }
    }
    return tags;
  }

  FieldCells cells_;
  CellStyle style_;
  std::shared_ptr<const RowMatches> matches_;
  std::unordered_map<std::string, uint32_t> places_;  // among the field's names
  std::unordered_map<size_t, size_t> row_before_;     // of the same image
};

}  // namespace

std::vector<std::string> ColumnsOf(const FieldOption& field) {
  std::vector<std::string> columns;
  const std::string_view list = field.from.empty() ? field.name : field.from;
  for (size_t at = 0, end = 0; at <= list.size(); at = end + 1) {
    end = std::min(list.size(), list.find(',', at));
    columns.emplace_back(Trim(list.substr(at, end - at)));
  }
  return columns;
}

std::unique_ptr<ValueSource> ValuesFromTable(const FieldOption& option, const LabelTable& table, size_t first_column,
                                             std::shared_ptr<const RowMatches> matches, const Notice& notice,
                                             const Field* model) {
  std::vector<std::string> names = ColumnsOf(option);
  const FieldCells cells(table, first_column, names.size());
  const CellStyle style = FindCellStyle(option, cells, *matches, notice);
  if (names.size() == 1 && option.kind != FieldKind::kTags) {
    names.clear();
  } else if (names.size() == 1) {
    if (model != nullptr) RequireTagsOf(*model, cells, style.tag_separator, *matches);
    names = model != nullptr ? model->names : FindTagNames(option, cells, style.tag_separator);
  }
  Field field = format::MakeField(option.name, option.kind, std::move(names));
  field.from = option.from.empty() ? option.name : option.from;
  return std::make_unique<TableValues>(std::move(field), cells, style, std::move(matches));
}

}  // namespace seekless::converter
