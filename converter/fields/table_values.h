// Fields from the columns of a table.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "converter/fields/value_source.h"
#include "converter/labels/label_table.h"
#include "converter/labels/match.h"
#include "converter/notice.h"
#include "seekless/convert.h"

namespace seekless::converter {

// The columns that the field names.
std::vector<std::string> ColumnsOf(const FieldOption& field);

// The field's columns are those of the table's cells from `first_column` on. The table must outlive the result. The
// tags are those of `model`, if there is one. Throws Error, with the line, for a tag that it lacks, and where two rows
// give one image different values, unless the field is json. Each image then has the list of its rows' values.
std::unique_ptr<ValueSource> ValuesFromTable(const FieldOption& option, const LabelTable& table, size_t first_column,
                                             std::shared_ptr<const RowMatches> matches, const Notice& notice,
                                             const Field* model = nullptr);

}  // namespace seekless::converter
