#include "converter/intake.h"

#include <memory>
#include <utility>
#include <vector>

#include "converter/fields/merged_fields.h"
#include "converter/inherited_options.h"
#include "converter/samples/pack_source.h"
#include "converter/source/listing_notes.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {

Intake::Intake(const ConvertOptions& options, const GrowingPack* growing, Notice notice)
    : options_(options),
      growing_(growing),
      notice_(std::move(notice)),
      progress_([&options](uint64_t images) {
        if (options.on_progress) options.on_progress({ConvertProgress::Stage::kListing, images});
      }),
      fields_(CheckFieldOptions(options)) {
  if (growing != nullptr) held_.emplace(*growing, progress_);
}

void Intake::Open(system::FileSystem& fs, format::Packing& packing) {
  labels_ = ReadLabelInputs(fs, options_, fields_.TableColumns());
  if (growing_ != nullptr) labels_.earlier_classes = growing_->description().classes;
  for (const Path& file : options_.coco) fields_.coco.push_back(ReadCoco(file, options_.encoding));
  sources_ = OpenSources(options_.sources, progress_, fields_.patterns.Endings());
  if (options_.samples) OpenCallersSource(packing);
  if (growing_ == nullptr) InheritPacking(sources_, packing);
  CheckTurning(sources_, packing, notice_);
  is_listed_first_ = IsListedFirst(sources_, fields_, options_.append);
}

void Intake::OpenCallersSource(format::Packing& packing) {
  const auto find_holding = [this](const GivenSample& sample) {
    const Holding holding = held_ ? held_->Compare(sample, callers_values_, options_.labels.empty()) : Holding::kNone;
    if (held_ && holding == Holding::kNone && options_.samples->NeedsExifRotation()) {
      RequireUpright(*growing_, sample.path, sample.contents.bytes);
    }
    return holding;
  };
  std::vector<std::string> classes =
      labels_.classes.value_or(growing_ != nullptr ? growing_->description().classes : std::vector<std::string>());
  options_.samples->Expect(classes);
  auto source = std::make_unique<CallersSource>(*options_.samples, std::move(classes), find_holding, notice_);
  callers_source_ = source.get();
  sources_.push_back(std::move(source));
  if (growing_ == nullptr) {
    packing.exif_rotate |= options_.samples->NeedsExifRotation();
    return;
  }
  // Fields that do not fit the pack are refused before any sample is read.
  const Listing unread{.sample_sources = {{0, {callers_source_->traits().samples.value()}}}};
  callers_values_ = MergeFields({}, unread, &growing_->description().fields, [](const std::string&) {});
}

const Catalog& Intake::ListedCatalog() {
  if (catalog_) return *catalog_;
  Listing listing = ListSources(sources_, WantedImages(), progress_, fields_.patterns);
  CheckPatterns(fields_, listing, notice_);
  RequireImages(listing, SourcesName());
  NoteListing(listing, options_.sources, notice_);
  if (held_) held_->PassOver(listing);
  const Catalog& catalog =
      catalog_.emplace(MakeCatalog(std::move(listing), labels_, fields_, sources_, growing_, notice_));
  if (held_) held_->RequireSame(catalog.listing, catalog.values, sources_, catalog.labelling.classes);
  return catalog;
}

void Intake::CatalogAfterReading(const Spool& spool, Part part, const std::function<void()>& on_no_images) {
  std::vector<SourceFile> files = spool.ReadFiles();
  std::erase_if(files, [&](const SourceFile& file) { return !sources_.at(file.key.source)->traits().streamed; });
  for (const auto& source : sources_) {
    if (!source->traits().streamed) ListFiles(*source, files);
  }
  for (const SourceFile& file : files) {
    if (file.kind == FileKind::kHeld) held_.value().TakeUp(file.path);
  }
  Listing listing = Arrange(std::move(files), sources_, WantedImages());
  if (callers_source_ != nullptr && listing.sample_sources.empty()) {
    if (growing_ == nullptr) throw UnusableSourceError("there is no sample in " + SourcesName());
    listing.sample_sources[0] = {callers_source_->traits().samples.value()};
  } else if (callers_source_ == nullptr) {
    if (listing.images.empty()) on_no_images();
    RequireImages(listing, SourcesName());
    NoteListing(listing, options_.sources, notice_);
  }
  try {
    catalog_ = MakeCatalog(std::move(listing), labels_, fields_, sources_, growing_, notice_);
  } catch (const Error&) {
    if (part.count == 1 && !sources_[0]->traits().change_stamp.empty())
      notice_("the images that were read are kept for a run with other " + internal::Option("labels") + " or " +
              internal::Option("classes"));
    throw;
  }
}

SampleImages Intake::WantedImages() const {
  return options_.labels.empty() ? SampleImages::kMainOnly : SampleImages::kAll;
}

std::string Intake::SourcesName() const {
  if (callers_source_ != nullptr) return callers_source_->traits().samples.value().name;
  return Printable(options_.sources[0].native()) + (options_.sources.size() > 1 ? " and the other sources" : "");
}

}  // namespace seekless::converter
