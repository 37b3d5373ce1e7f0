// Numbers as people and programs write them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "seekless/fields.h"

namespace seekless::converter {

// Whether the text can only be read with a decimal comma, as 0,5 can and 1,500 cannot.
bool ShowsDecimalComma(std::string_view text);

// Appends an int or a float, as a pack stores it. Throws CorruptDataError with the cause alone.
void PutNumber(FieldKind kind, std::string_view text, bool has_decimal_comma, std::vector<uint8_t>& out);

}  // namespace seekless::converter
