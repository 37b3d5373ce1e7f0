// Reads a table of any form: CSV, TSV, JSON Lines or a list, with classes, fields or both.
#pragma once

#include <string>

#include "converter/labels/label_table.h"

namespace seekless::converter {

// Takes the file's bytes, and frees them early, since a table may be large. Throws Error with the line and the cause,
// but not the file's name.
LabelTable ParseLabelTable(std::string bytes, const WantedColumns& wanted = {}, const std::string& encoding = {});

}  // namespace seekless::converter
