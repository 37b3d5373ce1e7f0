// Fields from files that lie in the source with the images.
#pragma once

#include <memory>

#include "converter/fields/value_source.h"
#include "converter/source/file_patterns.h"
#include "seekless/convert.h"

namespace seekless::converter {

// The field's pattern is number `pattern` of `patterns`, which must outlive the result.
std::unique_ptr<ValueSource> ValuesFromFiles(const FieldOption& option, const FilePatterns& patterns, size_t pattern,
                                             const TextReading& reading);

// Reads the first few files of each mask and array field, and sets its dtype and its shape to theirs. Throws Error if
// none of them will do, and if the first YOLO files are in a form that needs an option.
// `fields` are those of `values`.
void FindTypesInFiles(const ValueSources& values, const Listing& listing, const Sources& sources,
                      std::vector<Field>& fields);

}  // namespace seekless::converter
