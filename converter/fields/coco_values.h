// The fields "boxes" and "captions", and classes, from COCO's files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "converter/fields/coco_file.h"
#include "converter/fields/value_source.h"
#include "converter/labels/assign.h"
#include "converter/notice.h"

namespace seekless::converter {

struct CocoInput {
  std::string name;  // printable, for messages
  CocoFile file;
};

// The path may lead into an archive. Throws Error, naming the file.
CocoInput ReadCoco(const std::filesystem::path& path, const std::string& encoding);

// Adds the fields that the files have between them. The inputs must outlive the sources. Throws Error where a file
// names none of the listing's images, unless `source_may_be_partial`, and where two annotate one image.
void AddCocoValues(const std::vector<CocoInput>& inputs, const MatchRules& rules, const TextReading& reading,
                   const Listing& listing, bool source_may_be_partial, const Notice& notice, ValueSources& sources);

// Labels the images from the files that have only classes, and gives nothing if there is no such file. A category's id
// is its label, unless `labels` lists the classes. Throws as AddCocoValues does, and for a class that the list lacks.
std::optional<Labelling> LabelFromCoco(const std::vector<CocoInput>& inputs, const MatchRules& rules,
                                       const LabelInputs& labels, Listing& listing, const Notice& notice);

}  // namespace seekless::converter
