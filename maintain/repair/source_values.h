// The values of a pack's fields, found again in what it was made from.
#pragma once

#include <vector>

#include "converter/fields/field_inputs.h"
#include "format/manifest.h"
#include "maintain/source_files.h"
#include "seekless/verify.h"

namespace seekless::maintain {

class SourceValues {
 public:
  // Throws UsageError if the options lack a table or a COCO file that the fields need, and Error if it is another.
  SourceValues(const format::Description& description, const SourceFiles& source, const RepairOptions& options);
  SourceValues(const SourceValues&) = delete;

  // Of the source's image with this number. Throws as converter::ValuesOf does.
  std::vector<converter::SourcedValue> Of(size_t number) const {
    return converter::ValuesOf(values_, source_.image(number), number);
  }

 private:
  const SourceFiles& source_;
  converter::FieldInputs fields_;
  converter::LabelInputs labels_;
  converter::ValueSources values_;  // refer to the two above
};

}  // namespace seekless::maintain
