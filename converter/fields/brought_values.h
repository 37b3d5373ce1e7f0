// The values that a whole sample brings, as the bytes in which they travel with its image through a bucket.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "converter/fields/value_source.h"
#include "format/record.h"

namespace seekless::converter {

// Both throw CorruptDataError, with the cause alone, for a value that does not fit its field.
std::vector<uint8_t> EncodeBroughtValues(std::span<const Field> fields, std::span<const FieldValue> values);
std::vector<uint8_t> EncodeBroughtValues(std::span<const Field> fields, const format::Record& record);

// Fills in those of `values` that are `brought`.
void TakeBroughtValues(format::Bytes encoded, std::span<SourcedValue> values);

// Gives stored tags the places that they have among other names.
void MoveTags(std::span<const uint32_t> places, std::vector<uint8_t>& value);

}  // namespace seekless::converter
