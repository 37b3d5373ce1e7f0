#pragma once

#include "converter/part.h"
#include "converter/source/listing.h"
#include "format/index.h"

namespace seekless::converter {

// Whether the records in a part's shards were made from the bytes that the sources have now. The pack has the ids of
// `listing`. Throws CorruptDataError for a damaged record.
bool PartMatchesSources(const format::Index& index, Part part, const Listing& listing, const Sources& sources);

}  // namespace seekless::converter
