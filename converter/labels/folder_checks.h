// Signs that a source's folders are something else than its classes. Each goes to `doubt`, which is from LayoutDoubts.
#pragma once

#include "converter/notice.h"
#include "converter/source/listing.h"

namespace seekless::converter {

// Splits, shards and parts of a dataset.
void CheckClassFolders(const Listing& listing, const Notice& doubt);

// Masks in folders of their own, which would become classes.
void CheckMaskFolders(const Listing& listing, const Notice& doubt);

// Masks that lie beside their images, which would become samples.
void CheckMaskFiles(const Listing& listing, const Notice& doubt);

}  // namespace seekless::converter
