// Signs that a source's folders are something else than its classes.
#pragma once

#include "converter/notice.h"
#include "converter/source/listing.h"

namespace seekless::converter {

// Throws Error where they cannot be classes.
void CheckClassFolders(const Listing& listing, const Notice& notice);

// Masks that lie beside their images, and so become samples.
void NoteMaskFiles(const Listing& listing, const Notice& notice);

}  // namespace seekless::converter
