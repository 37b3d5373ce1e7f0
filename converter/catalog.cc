#include "converter/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/hash.h"

namespace seekless::converter {

void RequireImages(const Listing& listing, const std::string& sources_name) {
  if (!listing.images.empty()) return;
  std::string found;
  const auto commonest = std::max_element(listing.other_files.begin(), listing.other_files.end(),
                                          [](const auto& a, const auto& b) { return a.second < b.second; });
  if (commonest != listing.other_files.end()) {
    found = fmt::format(", only other files, such as {} with the extension {}", commonest->second,
                        Quoted(commonest->first));
  } else if (listing.junk_files > 0) {
    found = ", only hidden folders and system files";
  }
  throw Error(fmt::format("found no images in {}{}. Images are .jpg, .png, .webp, .bmp, .tif, .ppm, .pgm or .gif files",
                          sources_name, found));
}

Catalog MakeCatalog(Listing listing, const LabelInputs& inputs, const Notice& notice) {
  Labelling labelling = AssignLabels(listing, inputs, notice);
  return {std::move(listing), std::move(labelling)};
}

format::Description Describe(const Catalog& catalog, const Placement& placement, const format::Packing& packing) {
  format::Description description{.shard_count = placement.shard_count(),
                                  .id_count = static_cast<uint32_t>(catalog.listing.images.size()),
                                  .classes = catalog.labelling.classes,
                                  .packing = packing};
  format::Digester lineage;
  lineage.Update(format::AsBytes(format::EncodeDescription(description)));
  std::vector<uint8_t> line;
  for (const ListedImage& image : catalog.listing.images) {
    line.clear();
    format::Put<uint64_t>(line, image.name_hash);
    format::Put<uint64_t>(line, image.bytes);
    format::Put<int32_t>(line, image.label);
    format::Put<uint32_t>(line, image.path.size());
    format::PutBytes(line, format::AsBytes(image.path));
    lineage.Update(line);
  }
  description.lineage = lineage.Finish();
  return description;
}

uint64_t EstimatePackBytes(const Listing& listing, const format::Packing& packing) {
  // At 256 pixels and quality 90 this is 20 KB, where photographs average 28.
  const double side = packing.max_short_side;
  const double downscaled_bytes = side == 0 ? 1e18 : side * side * packing.quality / 300;
  constexpr double kRawCompression = 4;
  double total = 0;
  for (const ListedImage& image : listing.images) {
    const std::string extension = ExtensionOf(image.path);
    const bool may_be_raw = extension == ".bmp" || extension.starts_with(".tif") || extension.ends_with('m');
    total += std::min(static_cast<double>(image.bytes) / (may_be_raw ? kRawCompression : 1), downscaled_bytes);
  }
  return WithPackOverhead(static_cast<uint64_t>(total));
}

}  // namespace seekless::converter
