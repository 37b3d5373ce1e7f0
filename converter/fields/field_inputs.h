// The options and the files behind a conversion's fields.
#pragma once

#include <vector>

#include "converter/fields/coco_values.h"
#include "converter/fields/value_source.h"
#include "converter/labels/inputs.h"
#include "converter/labels/match.h"
#include "converter/notice.h"
#include "converter/source/file_patterns.h"
#include "format/hash.h"
#include "format/manifest.h"
#include "seekless/convert.h"

namespace seekless::converter {

struct FieldInputs {
  std::vector<FieldOption> options;
  FilePatterns patterns;
  std::vector<CocoInput> coco;
  TextReading reading;
  MatchRules matching;  // for the COCO files
  bool accepts_layout = false;

  bool has_fields() const { return !options.empty() || !coco.empty(); }
  // Whether the sources must be listed before they are read, to know which files are wanted and where each goes.
  bool needs_listing() const { return has_fields() || patterns.images; }
  // Those that the fields name, one field after another.
  std::vector<std::string> TableColumns() const;
  format::Digest CocoDigest() const;
};

// Throws UsageError for an encoding or a choice that is unknown.
TextReading CheckTextReading(TextReading reading);

// Throws UsageError for options that cannot work. It leaves `coco` to the caller, since reading that takes a while.
FieldInputs CheckFieldOptions(const ConvertOptions& options);

// The patterns that a pack was made with.
FilePatterns FilePatternsOf(const format::Description& description);

// Throws Error for a pattern that fits no file, or none of an image, and for one that passes over annotated images
// because of their extension. Notes the files that are passed over.
void CheckPatterns(const FieldInputs& inputs, const Listing& listing, const Notice& notice);

// A source for each field, in the pack's order. `matches` are those of the table, if fields come from it. The other
// arguments must outlive the result.
ValueSources MakeValueSources(const FieldInputs& inputs, const LabelInputs& labels,
                              const std::shared_ptr<const RowMatches>& matches, const Listing& listing,
                              bool source_may_be_partial, const Notice& notice);

// Throws Error where a tag, a column or a box's label would mean something else than in the pack that gives the
// classes.
void RequireNamesOfModel(const std::vector<Field>& fields, const LabelInputs& labels);

}  // namespace seekless::converter
