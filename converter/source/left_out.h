// The images of a source that cannot become samples, for a cause that the listing shows. Each gets a hole in the pack.
#pragma once

#include <map>
#include <span>
#include <string>

#include "converter/source/file_patterns.h"
#include "converter/source/source.h"
#include "converter/source/webdataset.h"

namespace seekless::converter {

// The cause of each, by its place among the files. Where an archive has an image's name twice, this reads both.
std::map<size_t, std::string> FindLeftOutImages(Source& source, std::span<const SourceFile> files,
                                                std::span<const FilePatterns::Use> uses, const Grouping& grouping,
                                                const FilePatterns& patterns);

}  // namespace seekless::converter
