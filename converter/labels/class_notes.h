// Signs that a pack's classes are not those that the user means.
#pragma once

#include <string>
#include <vector>

#include "converter/notice.h"
#include "converter/source/listing.h"

namespace seekless::converter {

void NoteEmptyClasses(const Listing& listing, const std::vector<std::string>& classes, const Notice& notice);

// These are for classes that were made from the source's own names, in the order of their labels.
void NoteLookAlikes(const std::vector<std::string>& classes, const Notice& notice);
void CheckForTags(const std::vector<std::string>& classes, const std::string& column, const Notice& doubt);
void NoteNumberedFolders(const std::vector<std::string>& classes, const Notice& notice);

}  // namespace seekless::converter
