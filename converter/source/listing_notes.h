// Tells the user which files of the sources do not reach the pack as they are.
#pragma once

#include <filesystem>
#include <vector>

#include "converter/notice.h"
#include "converter/source/listing.h"

namespace seekless::converter {

void NoteListing(const Listing& listing, const std::vector<std::filesystem::path>& sources, const Notice& notice);

}  // namespace seekless::converter
