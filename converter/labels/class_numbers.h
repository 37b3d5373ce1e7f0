// Turns what a label file says of an image into a label.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/labels/label_table.h"
#include "converter/source/whole_samples.h"

namespace seekless::converter {

class ClassNumbers {
 public:
  // For values that are names.
  explicit ClassNumbers(std::vector<std::string> classes);

  // Decides whether the rows' values are names or numbers. Without `classes`, makes them from the values. Throws Error,
  // with the line, where the values are a mixture, or could be either and the option `label_numbers` is empty.
  static ClassNumbers ForRows(std::span<const LabelRow* const> rows, const LabelTable& table,
                              const std::optional<std::vector<std::string>>& classes, std::string_view label_numbers);

  const std::vector<std::string>& classes() const { return classes_; }
  bool values_are_numbers() const { return values_are_numbers_; }
  std::optional<int32_t> Find(std::string_view value) const;

 private:
  std::vector<std::string> classes_;
  std::unordered_map<std::string, int32_t> by_name_;
  bool values_are_numbers_ = false;
};

}  // namespace seekless::converter
