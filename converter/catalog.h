// What a pack is to hold, apart from the images' bytes.
#pragma once

#include <cstdint>
#include <string>

#include "converter/fields/field_inputs.h"
#include "converter/growing_pack.h"
#include "converter/labels/assign.h"
#include "converter/shuffle/shard_assignment.h"
#include "converter/shuffle/spool.h"
#include "converter/source/listing.h"
#include "format/manifest.h"

namespace seekless::converter {

struct Catalog {
  Listing listing;  // with the labels
  Labelling labelling;
  std::vector<Field> fields;
  ValueSources values;           // aligned with `fields`
  format::Digest values_digest;  // of those that are not in files
  uint32_t id_count = 0;         // of the whole pack
};

// Throws Error, naming the sources, if the listing is empty.
void RequireImages(const Listing& listing, const std::string& sources_name);

// An image without a label, or whose value for a field is known to be missing or bad, gets a problem. The catalog
// refers to both inputs. `growing` is null except in an append, whose classes and fields then follow the pack's.
// Throws as AssignLabels does, and for a table or a COCO file that does not fit the listing.
Catalog MakeCatalog(Listing listing, const LabelInputs& labels, const FieldInputs& fields, const Sources& sources,
                    const GrowingPack* growing, const Notice& notice);

// Once an append has read its source: passes over the files that the pack left out before and that are still bad.
// Returns whether any image is left.
bool PassOverStillBad(const GrowingPack& growing, const Spool& spool, Catalog& catalog, const Notice& notice);

// The lineage is a hash of all the arguments, so two packs that share it have the same samples in the same places.
// An append keeps the pack's lineage and packing.
format::Description Describe(const Catalog& catalog, const ShardAssignment& assignment, const format::Packing& packing,
                             const GrowingPack* growing);

// About how large the pack will be. It errs low where that depends on compression.
uint64_t EstimatePackBytes(const Listing& listing, const format::Packing& packing);

// A pack is at most 2% larger than its files.
constexpr uint64_t WithPackOverhead(uint64_t file_bytes) { return file_bytes + file_bytes / 50; }

}  // namespace seekless::converter
