#include "converter/labels/class_numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "converter/advice.h"
#include "converter/plain_text.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

using RowPointers = std::span<const LabelRow* const>;

bool HasNumber(const LabelRow* row) { return ParseWholeNumber(row->value).has_value(); }

// Each of the values would otherwise become a class.
void RefuseFractions(RowPointers rows, const std::string& column) {
  const auto fraction = std::ranges::find_if(rows, [&](const LabelRow* row) {
    return !HasNumber(row) && IsNumber(row->value) && row->value.find_first_of("0123456789") != std::string::npos;
  });
  if (fraction == rows.end()) return;
  // Each value counts once, since most rows may say that theirs is missing.
  std::set<std::string_view> values;
  for (const LabelRow* row : rows) values.insert(row->value);
  if (2 * std::ranges::count_if(values, IsNumber) < std::ssize(values)) return;
  FailAtLine((*fraction)->line,
             fmt::format("{} is no whole number. These look like measurements, which {} packs as numbers. Or choose "
                         "another column with {} or, if they are the classes' names, list them with {}",
                         Quoted((*fraction)->value), FieldAdvice("value", "float", column),
                         internal::Option("label_column"), internal::Option("classes")));
}

// One "N/A" among numbers would otherwise turn them all into names, which sort differently.
void RefuseStrayWords(RowPointers rows) {
  std::set<std::string_view> words;
  for (const LabelRow* row : rows) {
    if (!HasNumber(row)) words.insert(row->value);
  }
  const size_t numbers = std::count_if(rows.begin(), rows.end(), HasNumber);
  if (words.empty() || words.size() > 3 || 2 * numbers <= rows.size()) return;
  const LabelRow& row = **std::find_if_not(rows.begin(), rows.end(), HasNumber);
  FailAtLine(row.line, fmt::format("{} is no whole number, but most other labels are. Correct it, or list the classes' "
                                   "names with {}",
                                   Quoted(row.value), internal::Option("classes")));
}

std::vector<std::string> ClassesForNumbers(RowPointers rows) {
  int64_t highest = -1;
  for (const LabelRow* row : rows) {
    const int64_t number = ParseWholeNumber(row->value).value_or(-1);
    if (number < 0 || number >= kMaxUnnamedClasses) {
      FailAtLine(row->line,
                 fmt::format("the label {} is not from 0 to {}. If it is a class's name, list the names with {}",
                             number, kMaxUnnamedClasses - 1, internal::Option("classes")));
    }
    highest = std::max(highest, number);
  }
  return NumberedClasses(highest + 1);
}

// Where a name comes with its accents both composed and apart, the spelling that sorts first stands for both.
std::vector<std::string> ClassesForNames(RowPointers rows) {
  std::set<std::string_view> names;
  for (const LabelRow* row : rows) names.insert(row->value);
  std::set<std::string> seen;
  std::vector<std::string> classes;
  for (const std::string_view name : names) {
    if (seen.insert(Composed(name)).second) classes.emplace_back(name);
  }
  return classes;
}

}  // namespace

ClassNumbers::ClassNumbers(std::vector<std::string> classes) : classes_(std::move(classes)) {
  for (size_t i = 0; i < classes_.size(); ++i) by_name_.emplace(classes_[i], i);
  for (size_t i = 0; i < classes_.size(); ++i) by_name_.emplace(Composed(classes_[i]), i);
}

ClassNumbers ClassNumbers::ForRows(RowPointers rows, const LabelTable& table,
                                   const std::optional<std::vector<std::string>>& classes,
                                   std::string_view label_numbers) {
  const bool all_numbers = std::all_of(rows.begin(), rows.end(), HasNumber);
  const bool are_names = !all_numbers || label_numbers == "names";
  if (!classes && !all_numbers && label_numbers != "names") {
    RefuseFractions(rows, table.columns.label);
    RefuseStrayWords(rows);
  }
  ClassNumbers result(classes ? *classes : are_names ? ClassesForNames(rows) : ClassesForNumbers(rows));
  if (are_names) return result;

  // Class folders called 1, 2 and 10 sort as 1, 10, 2, so a number may be one class's name and another's label.
  bool all_are_names = true;
  bool all_are_labels = true;
  const LabelRow* differing = nullptr;
  for (const LabelRow* row : rows) {
    const int64_t number = ParseWholeNumber(row->value).value_or(-1);
    const std::optional<int32_t> as_name = result.Find(row->value);
    all_are_names &= as_name.has_value();
    all_are_labels &= number >= 0 && number < std::ssize(result.classes_);
    if (as_name != number && differing == nullptr) differing = row;
  }
  if (all_are_names && all_are_labels && differing != nullptr && label_numbers.empty()) {
    FailAtLine(
        differing->line,
        fmt::format("{0} could be the class of that name, or the label of the class {1}. Say which, with {2} "
                    "names or {2} labels",
                    Quoted(differing->value), Quoted(result.classes_[ParseWholeNumber(differing->value).value_or(0)]),
                    internal::Option("label_numbers")));
  }
  result.values_are_numbers_ = !all_are_names || label_numbers == "labels";
  return result;
}

std::optional<int32_t> ClassNumbers::Find(std::string_view value) const {
  if (values_are_numbers_) {
    const int64_t number = ParseWholeNumber(value).value_or(-1);
    return number >= 0 && number < std::ssize(classes_) ? std::optional<int32_t>(number) : std::nullopt;
  }
  auto found = by_name_.find(std::string(value));
  if (found == by_name_.end()) found = by_name_.find(Composed(value));
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace seekless::converter
