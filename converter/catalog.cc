#include "converter/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/advice.h"
#include "converter/fields/file_values.h"
#include "converter/fields/merged_fields.h"
#include "converter/fields/table_values.h"
#include "converter/labels/class_notes.h"
#include "converter/labels/merged_classes.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/fields.h"
#include "format/hash.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

void CheckUnreadArchives(const Listing& listing, const LabelInputs& labels, const Notice& notice) {
  if (listing.unread_archive.empty() || listing.whole_samples == listing.images.size()) return;
  const Notice doubt = LayoutDoubts(labels.accepts_layout || labels.images_are_selected, notice);
  doubt(
      fmt::format("archives in a folder are read only if it has no images of its own, such as {}, so {} and any "
                  "others are ignored. To read them, move those images away, or give the archives as sources",
                  Quoted(listing.images[listing.whole_samples].path), Quoted(listing.unread_archive)));
}

// Null where the table holds only classes, or there is none.
std::shared_ptr<const RowMatches> MatchTable(const LabelInputs& labels, const Listing& listing) {
  if (!labels.table || (labels.table->has_classes && labels.table->cells.columns() == 0)) return nullptr;
  return NamingLabelFile(labels.labels_name, [&] {
    auto matches = std::make_shared<const RowMatches>(MatchRows(*labels.table, listing.images));
    RequireAnyMatch(*labels.table, *matches, listing.images);
    return matches;
  });
}

void ApplyTableWithoutClasses(const LabelInputs& labels, const RowMatches& matches, Catalog& catalog,
                              const Notice& notice) {
  for (size_t id = 0; id < matches.by_image.size(); ++id) {
    std::string& problem = catalog.listing.images[id].problem;
    if (problem.empty() && matches.by_image[id] == nullptr) problem = "the table has no row for it";
  }
  ReportRowsWithoutImage(matches, labels.labels_name, notice);
  catalog.labelling.labels_without_image += matches.without_image.size();
  catalog.labelling.columns = labels.table.value().columns;
}

void CheckValues(Catalog& catalog) {
  format::Digester digester;
  std::vector<uint8_t> line;
  for (size_t id = 0; id < catalog.listing.images.size(); ++id) {
    ListedImage& image = catalog.listing.images[id];
    line.clear();
    try {
      for (const SourcedValue& value :
           image.problem.empty() ? ValuesOf(catalog.values, image, id) : std::vector<SourcedValue>()) {
        format::Put<uint64_t>(line, value.unread ? value.unread->bytes : value.bytes.size());
        format::Put<Size>(line, value.drawn_on.value_or(Size()));
        format::PutBytes(line, value.bytes);
      }
    } catch (const CorruptDataError& error) {
      image.problem = error.what();
    }
    format::Put<uint64_t>(line, line.size());
    digester.Update(line);
  }
  catalog.values_digest = digester.Finish();
}

// As where a.jpg and a.png both have a.txt, and nothing says whose it is.
void RefuseSharedFiles(Listing& listing) {
  std::vector<std::pair<FileKey, size_t>> owners;
  for (size_t id = 0; id < listing.images.size(); ++id) {
    for (const std::optional<FieldFile>& file : listing.images[id].field_files) {
      if (file && listing.images[id].problem.empty()) owners.emplace_back(file->key, id);
    }
  }
  std::sort(owners.begin(), owners.end());
  for (size_t i = 1; i < owners.size(); ++i) {
    if (owners[i].first != owners[i - 1].first || owners[i].second == owners[i - 1].second) continue;
    ListedImage& first = listing.images[owners[i - 1].second];
    ListedImage& second = listing.images[owners[i].second];
    const auto cause = [](const ListedImage& other) {
      return fmt::format("the file of one of its fields could as well be that of {}", other.path);
    };
    first.problem = cause(second);
    second.problem = cause(first);
  }
}

void NumberImages(Catalog& catalog, uint32_t first) {
  catalog.id_count = first;
  for (ListedImage& image : catalog.listing.images) {
    if (!image.is_passed_over) image.id = catalog.id_count++;
  }
  if (catalog.id_count > format::kMaxIds)
    throw Error("a pack cannot have so many images. Put the new ones in another pack");
}

void FollowPack(const GrowingPack& growing, Catalog& catalog, const Notice& notice) {
  Listing& listing = catalog.listing;
  Labelling& labelling = catalog.labelling;
  std::vector<std::string> classes = growing.description().classes;
  const auto is_new_file = [&](const ListedImage& image) {
    return !image.is_passed_over && !IsWholeSample(listing, image);
  };
  // As where one class's folder is given in place of the folder above it.
  if (!labelling.labelled && growing.has_labels() && std::ranges::any_of(listing.images, is_new_file)) {
    throw Error(
        fmt::format("the pack's samples have labels, but the source has no class folders and no {} was given. "
                    "Give the folder that holds the class folders",
                    internal::Option("labels")));
  }
  if (!labelling.labelled && growing.has_labels() && listing.whole_samples > 0)
    notice("the new samples have no labels, so they get the label -1, while the pack's earlier samples keep theirs");
  ExtendClasses({"the source", listing.images, labelling.classes, labelling.are_numbers}, classes, notice);
  labelling.classes = std::move(classes);
  labelling.labelled |= growing.has_labels();
  for (ListedImage& image : listing.images) {
    if (image.is_passed_over) image.problem = "the pack has it already";
  }
}

}  // namespace

void RequireImages(const Listing& listing, const std::string& sources_name) {
  if (!listing.images.empty()) return;
  if (listing.other_files.contains(".parquet")) {
    throw Error(
        fmt::format("found no images in {}, but Parquet files. Give those of one split as the sources, as in "
                    "data/train-*.parquet",
                    sources_name));
  }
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

Catalog MakeCatalog(Listing listing, const LabelInputs& labels, const FieldInputs& fields, const Sources& sources,
                    const GrowingPack* growing, const Notice& notice) {
  CheckUnreadArchives(listing, labels, notice);
  Catalog catalog{std::move(listing)};
  // Rows are matched before any image has a problem, which would hide it from its row.
  const std::shared_ptr<const RowMatches> matches = MatchTable(labels, catalog.listing);
  catalog.values = MakeValueSources(fields, labels, matches, catalog.listing, /*source_may_be_partial=*/false, notice);
  const bool types_are_known = growing != nullptr || !catalog.listing.sample_sources.empty();
  if (types_are_known) {
    catalog.values = MergeFields(std::move(catalog.values), catalog.listing,
                                 growing != nullptr ? &growing->description().fields : nullptr, notice);
  }
  for (const auto& values : catalog.values) catalog.fields.push_back(values->field());
  if (const std::string fault = format::FaultOfFields(catalog.fields); !fault.empty()) throw UsageError(fault);
  if (growing == nullptr) RequireNamesOfModel(catalog.fields, labels);
  std::optional<Labelling> from_coco = LabelFromCoco(fields.coco, fields.matching, labels, catalog.listing, notice);
  catalog.labelling = from_coco ? std::move(*from_coco) : AssignLabels(catalog.listing, labels, notice);
  if (growing != nullptr) {
    FollowPack(*growing, catalog, notice);
  } else if (catalog.labelling.labelled) {
    NoteEmptyClasses(catalog.listing, catalog.labelling.classes, notice);
  }
  if (labels.table && !labels.table->has_classes) ApplyTableWithoutClasses(labels, *matches, catalog, notice);
  NumberImages(catalog, growing != nullptr ? growing->description().id_count : 0);
  if (catalog.fields.empty()) return catalog;
  CheckValues(catalog);
  RefuseSharedFiles(catalog.listing);
  if (!types_are_known) FindTypesInFiles(catalog.values, catalog.listing, sources, catalog.fields);
  return catalog;
}

bool PassOverStillBad(const GrowingPack& growing, const Spool& spool, Catalog& catalog, const Notice& notice) {
  uint64_t still_bad = 0;
  for (ListedImage& image : catalog.listing.images) {
    const bool is_bad = !image.problem.empty() || !spool.HasRecord(image.key);
    if (image.is_passed_over || !is_bad) continue;
    if (!growing.LeftOut(image.path, image.problem.empty() ? spool.WhyNoRecord(image.key) : image.problem)) continue;
    image.is_passed_over = true;
    image.problem = "the pack has left it out already";
    ++still_bad;
  }
  if (still_bad > 0) notice(fmt::format("{} of the files that were left out before still cannot be packed", still_bad));
  NumberImages(catalog, growing.description().id_count);
  return catalog.id_count > growing.description().id_count;
}

format::Description Describe(const Catalog& catalog, const ShardAssignment& assignment, const format::Packing& packing,
                             const GrowingPack* growing) {
  format::Description description{.shard_count = assignment.shard_count(),
                                  .id_count = catalog.id_count,
                                  .classes = catalog.labelling.classes,
                                  .packing = packing,
                                  .fields = catalog.fields};
  format::Digester lineage;
  lineage.Update(format::AsBytes(format::EncodeDescription(description)));
  std::vector<uint8_t> line;
  for (const ListedImage& image : catalog.listing.images) {
    if (image.is_passed_over) continue;
    line.clear();
    format::Put<uint64_t>(line, image.name_hash);
    format::Put<uint64_t>(line, image.bytes);
    format::Put<int32_t>(line, image.label);
    format::Put<uint32_t>(line, image.path.size());
    format::PutBytes(line, format::AsBytes(image.path));
    lineage.Update(line);
  }
  if (!catalog.fields.empty()) lineage.Update(catalog.values_digest.bytes);
  description.lineage = lineage.Finish();
  if (growing == nullptr) return description;

  const format::Description& before = growing->description();
  format::Append append{before.shard_count,
                        before.id_count,
                        static_cast<uint32_t>(before.classes.size()),
                        {},
                        std::exchange(description.lineage, before.lineage)};
  for (const Field& field : before.fields) append.name_counts.push_back(field.names.size());
  description.packing = before.packing;
  description.appends = before.appends;
  description.appends.push_back(std::move(append));
  if ((description.shard_count += before.shard_count) <= format::kMaxShards) return description;
  throw Error(fmt::format(
      "a pack can have {} shards at most. To get fewer and larger ones, give this pack as the source of a new one",
      format::kMaxShards));
}

uint64_t EstimatePackBytes(const Listing& listing, const format::Packing& packing) {
  // At 256 pixels and quality 90 this is 20 KB, where photographs average 28.
  const double side = packing.max_short_side;
  const double downscaled_bytes = side == 0 ? 1e18 : side * side * packing.quality / 300;
  constexpr double kRawCompression = 4;
  double total = 0;
  for (const ListedImage& image : listing.images) {
    if (!image.problem.empty()) continue;
    const std::string extension = ExtensionOf(image.path);
    const bool may_be_raw = extension == ".bmp" || extension.starts_with(".tif") || extension.ends_with('m');
    total += std::min(static_cast<double>(image.bytes) / (may_be_raw ? kRawCompression : 1), downscaled_bytes);
  }
  return WithPackOverhead(static_cast<uint64_t>(total));
}

}  // namespace seekless::converter
