// One list of fields from those that whole samples bring, those that the options give, and those of a pack that grows.
#pragma once

#include <vector>

#include "converter/fields/value_source.h"
#include "converter/notice.h"

namespace seekless::converter {

// A value from a table or a COCO file replaces a sample's own, and one from files is for the images that are files.
// `existing` are the fields of the pack that is appended to, or null. They stay as they are, except that names may be
// added at the end. Throws Error where a source lacks a field or has it in another form.
ValueSources MergeFields(ValueSources given, const Listing& listing, const std::vector<Field>* existing,
                         const Notice& notice);

}  // namespace seekless::converter
