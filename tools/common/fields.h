// A pack's fields, as the commands print them.
#pragma once

#include <string>
#include <vector>

#include "common/json_output.h"
#include "seekless/fields.h"

namespace seekless::tools {

// "mask: mask, uint8, from masks/*.png"
std::string DescribeField(const Field& field);

Json FieldsToJson(const std::vector<Field>& fields);

}  // namespace seekless::tools
