// Files that give each image its class: Caffe lists, CSV and TSV, Kaggle's solutions and Tiny ImageNet's annotations.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace seekless::converter {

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

struct LabelTable {
  std::vector<LabelRow> rows;
  bool is_caffe_list = false;  // so its numbers are labels, even where classes have numbers for names
  ColumnNames columns;         // those that were read
};

// Takes the file's bytes in any usual encoding. Throws Error with the line and the cause, but not the file's name.
// A column whose name is empty is inferred.
LabelTable ParseLabelTable(std::string_view bytes, const ColumnNames& wanted = {});

// An image's name as a row holds it.
std::string WithForwardSlashes(std::string_view cell);

}  // namespace seekless::converter
