// Names that mark a dataset's split.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace seekless::converter {

// Each gives "training", "validation" or "test", or else is empty.

// For a name that is only the split's, with any digits, such as val2017.
std::string_view SplitCalled(std::string_view name);
// For a name that has one split among its words, such as seg_train or ILSVRC2012_img_val.tar.
std::string_view SplitMentionedIn(std::string_view name);
// By the folder's own name, or by the one above it, as in val/images.
std::string_view SplitOfFolder(std::string_view path);
// The one that all the sources belong to.
std::string SplitOfSources(std::span<const std::filesystem::path> sources);

}  // namespace seekless::converter
