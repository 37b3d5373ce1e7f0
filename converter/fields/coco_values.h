// The fields "boxes" and "captions", from COCO's files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "converter/fields/coco_file.h"
#include "converter/fields/value_source.h"
#include "converter/notice.h"

namespace seekless::converter {

struct CocoInput {
  std::string name;  // printable, for messages
  CocoFile file;
};

// The path may lead into an archive. Throws Error, naming the file.
CocoInput ReadCoco(const std::filesystem::path& path);

// Adds the fields that the files have between them. The inputs must outlive the sources. Throws Error where a file
// names none of the listing's images, unless `source_may_be_partial`, and where two annotate one image.
void AddCocoValues(const std::vector<CocoInput>& inputs, const Listing& listing, bool source_may_be_partial,
                   const Notice& notice, ValueSources& sources);

}  // namespace seekless::converter
