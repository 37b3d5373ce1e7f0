// What a pack is to hold, apart from the images' bytes.
#pragma once

#include <cstdint>
#include <string>

#include "converter/labels/assign.h"
#include "converter/shuffle/placement.h"
#include "converter/source/listing.h"
#include "format/manifest.h"

namespace seekless::converter {

struct Catalog {
  Listing listing;  // with the labels
  Labelling labelling;
};

// Throws Error, naming the sources, if the listing is empty.
void RequireImages(const Listing& listing, const std::string& sources_name);

// Throws as AssignLabels does.
Catalog MakeCatalog(Listing listing, const LabelInputs& inputs, const Notice& notice);

// The lineage is a hash of all the arguments, so two packs that share it have the same samples in the same places.
format::Description Describe(const Catalog& catalog, const Placement& placement, const format::Packing& packing);

// About how large the pack will be. It errs low where that depends on compression.
uint64_t EstimatePackBytes(const Listing& listing, const format::Packing& packing);

// A pack is at most 2% larger than its files.
constexpr uint64_t WithPackOverhead(uint64_t file_bytes) { return file_bytes + file_bytes / 50; }

}  // namespace seekless::converter
