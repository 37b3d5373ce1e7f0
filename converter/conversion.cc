#include "converter/conversion.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "converter/catalog.h"
#include "converter/fields/sample_preparer.h"
#include "converter/packed_part.h"
#include "converter/settings.h"
#include "converter/shuffle/gather.h"
#include "converter/shuffle/gather_fields.h"
#include "converter/shuffle/scatter.h"
#include "converter/source/listing_notes.h"
#include "converter/summary.h"
#include "converter/workspace/target.h"
#include "converter/workspace/workspace.h"
#include "format/commit.h"
#include "format/index.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/machine.h"

namespace seekless::converter {
namespace {

using Stage = ConvertProgress::Stage;

// A checkpoint costs a seek or two for each bucket, which this keeps to a tenth of the time.
constexpr std::chrono::milliseconds kCheckpointInterval{5000};
constexpr std::chrono::milliseconds kCheckpointIntervalPerShard{200};
constexpr uint64_t kTypicalImageBytes = 64 << 10;

void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

class Conversion {
 public:
  Conversion(system::FileSystem& fs, const ConvertOptions& options, const Tuning& tuning)
      : fs_(fs),
        options_(options),
        tuning_(tuning),
        settings_(CheckOptions(options, system::SpareMemory())),
        fields_(CheckFieldOptions(options)) {}

  ConvertResult Run() try { return Pack(); } catch (const PackExistsError&) {
    if (settings_.part.count == 1 || !IsPackedAlready()) throw;
    notice_(Printable(settings_.pack.native()) +
            " is whole already, from this source and these options, so this part has nothing to do");
    ConvertResult result = SummarizeCatalog(ListedCatalog());
    SummarizePack(fs_, settings_.pack, result);
    return result;
  } catch (const std::bad_alloc&) {
    throw IoError(fmt::format("out of memory, with {} at {} MiB and {} threads. Lower either. The listing takes "
                              "about 500 bytes a file in any case",
                              internal::Option("memory_bytes"), settings_.memory_bytes >> 20, settings_.threads),
                  ENOMEM);
  }

 private:
  ConvertResult Pack() {
    CheckTarget(fs_, settings_.pack, options_.force);
    OpenInputs();
    Survey();
    Workspace workspace(fs_, settings_.pack, MakePlan(settings_, sources_, inputs_, fields_), settings_.part,
                        options_.force, notice_, tuning_.turn_patience);
    if (workspace.resumed()) notice_("resuming the unfinished work in " + Printable(settings_.pack.native()));
    if (!workspace.HoldsWholePack()) WriteOwnShards(workspace);
    const Catalog& catalog = ListedCatalog();
    ConvertResult result = SummarizeCatalog(catalog);
    result.resumed = workspace.resumed();
    result.unfinished_parts = workspace.FinishPart();
    if (result.unfinished_parts > 0) {
      SummarizeShards(fs_, workspace.FinishedShardPaths(settings_.part), result);
      return result;
    }
    if (!workspace.HoldsWholePack()) Commit(workspace, catalog);
    workspace.PublishAndClose();
    SummarizePack(fs_, settings_.pack, result);
    return result;
  }

  // A part that was killed at its very end may be run again after another has committed the pack.
  bool IsPackedAlready() {
    if (std::filesystem::exists(settings_.pack / kWorkFolderName / kPlanName)) return false;
    if (sources_.empty()) OpenInputs();
    const format::Index index(fs_, settings_.pack);
    return index.manifest().description == Describe(ListedCatalog(), Place(), settings_.packing) &&
           PartMatchesSources(index, settings_.part, ListedCatalog().listing, sources_);
  }

  void OpenInputs() {
    for (const Path& source : options_.sources) RefusePackAsSource(fs_, source);
    inputs_ = ReadLabelInputs(fs_, options_, fields_.TableColumns());
    for (const Path& file : options_.coco) fields_.coco.push_back(ReadCoco(file));
    sources_ = OpenSources(options_.sources, listing_progress_, fields_.selection.Endings());
  }

  // Finds every mistake that can be found cheaply, before anything is written.
  void Survey() {
    uint64_t streamed_bytes = 0;
    for (const auto& source : sources_) {
      source_bytes_ += source->traits().bytes;
      streamed_bytes += source->traits().streamed ? source->traits().bytes : 0;
    }
    const uint32_t shard_count = ShardCount();
    // Each bucket is removed once its shard is written, so each part needs room for one shard twice.
    const auto with_spare = [&](uint64_t bytes) {
      return bytes + bytes / shard_count * std::min(shard_count, settings_.part.count);
    };
    // A whole pack that is moving into place needs no more room.
    const bool is_whole = std::filesystem::exists(settings_.pack / kWorkFolderName / format::kManifestName);
    const uint64_t space = is_whole ? UINT64_MAX : SpaceForWork(settings_.pack);
    if (streamed_bytes <= tuning_.list_archives_below_bytes || options_.keep_order || fields_.needs_listing() ||
        with_spare(WithPackOverhead(source_bytes_)) > space) {
      // Images that wait for their values fill the buckets at their full size.
      const Catalog& catalog = ListedCatalog();
      const uint64_t needed = with_spare(EstimatePackBytes(
          catalog.listing, TreatmentOfImages() == Treatment::kRawImage ? format::Packing() : settings_.packing));
      if (needed > space) {
        throw IoError(fmt::format("{} needs about {} MiB of space, but its disk has {} MiB free. Make room, choose "
                                  "another disk, or shrink the images with {}",
                                  Printable(settings_.pack.native()), (needed >> 20) + 1, space >> 20,
                                  internal::Option("max_short_side")),
                      ENOSPC);
      }
    }
    placement_ = Place();
  }

  uint32_t ShardCount() {
    return fields_.needs_listing() ? CountShards(ListedCatalog().listing, options_.shard_bytes)
                                   : CountShards(sources_, options_.shard_bytes);
  }

  Treatment TreatmentOfImages() {
    if (!fields_.has_fields()) return Treatment::kImage;
    return SamplePreparer::ImagesWaitForValues(settings_.packing, ListedCatalog().fields)
               ? Treatment::kRawImage
               : Treatment::kImageBeforeFields;
  }

  Placement Place() {
    const uint32_t shard_count = ShardCount();
    return options_.keep_order ? Placement::InOrder(shard_count, ListedCatalog().listing)
                               : Placement::Shuffled(shard_count, options_.seed);
  }

  // Lists the sources, unless that is done.
  const Catalog& ListedCatalog() {
    if (catalog_) return *catalog_;
    Listing listing = ListSources(sources_, WantedImages(), listing_progress_, fields_.selection);
    CheckPatterns(fields_, listing, notice_);
    RequireImages(listing, SourcesName());
    NoteListing(listing, options_.sources, notice_);
    return catalog_.emplace(MakeCatalog(std::move(listing), inputs_, fields_, sources_, notice_));
  }

  // A large archive is read once only, so its listing comes from the spool.
  void CatalogAfterReading(const Spool& spool, Workspace& workspace) {
    std::vector<SourceFile> files = spool.ReadFiles();
    std::erase_if(files, [&](const SourceFile& file) { return !sources_.at(file.key.source)->traits().streamed; });
    for (const auto& source : sources_) {
      if (!source->traits().streamed) ListFiles(*source, files);
    }
    Listing listing = Arrange(std::move(files), sources_, WantedImages());
    if (listing.images.empty() && workspace.FinishPart() == 0) workspace.Discard();
    RequireImages(listing, SourcesName());
    NoteListing(listing, options_.sources, notice_);
    try {
      catalog_ = MakeCatalog(std::move(listing), inputs_, fields_, sources_, notice_);
    } catch (const Error&) {
      if (settings_.part.count == 1)
        notice_("the images that were read are kept for a run with other " + internal::Option("labels") + " or " +
                internal::Option("classes"));
      throw;
    }
  }

  void WriteOwnShards(Workspace& workspace) {
    Spool spool(fs_, workspace.folder(), settings_.part);
    try {
      ScatterSources(spool);
    } catch (const UnusableSourceError&) {
      if (settings_.part.count == 1 && workspace.FinishPart() == 0) workspace.Discard();
      throw;
    }
    if (!catalog_) CatalogAfterReading(spool, workspace);
    ReturnFreedMemory();
    GatherShards(spool, workspace);
  }

  void ScatterSources(Spool& spool) {
    const uint32_t own_shards = placement_.shard_count() / settings_.part.count;
    std::optional<Routes> routes;
    if (fields_.needs_listing()) routes.emplace(ListedCatalog().listing, placement_, TreatmentOfImages());
    const ScatterSettings settings{settings_.packing,
                                   settings_.part,
                                   settings_.threads,
                                   settings_.thread_bytes,
                                   ImageMemory(settings_.threads * settings_.thread_bytes),
                                   kCheckpointInterval + own_shards * kCheckpointIntervalPerShard,
                                   routes ? &*routes : nullptr};
    const bool has_streams =
        std::any_of(sources_.begin(), sources_.end(), [](auto& s) { return s->traits().streamed; });
    const uint64_t total = routes        ? routes->source_bytes() / settings_.part.count
                           : has_streams ? source_bytes_
                                         : source_bytes_ / settings_.part.count;
    Scatter(sources_, placement_, settings, spool, [&](uint64_t images, uint64_t bytes) {
      Report({Stage::kReading, images, std::min(bytes, total), total});
    });
  }

  void GatherShards(Spool& spool, Workspace& workspace) {
    const Catalog& catalog = ListedCatalog();
    const format::Description description = Describe(catalog, placement_, settings_.packing);
    const std::vector<std::vector<uint32_t>> ids = placement_.Distribute(catalog.listing);
    const std::map<uint32_t, format::Digest> finished = workspace.FinishedShards();
    ConvertProgress progress{Stage::kWriting};
    for (uint32_t number = settings_.part.number; number < ids.size(); number += settings_.part.count) {
      const uint64_t bytes = StoredBytes(catalog.listing, ids[number], spool);
      progress.total_bytes += bytes;
      progress.bytes += finished.contains(number) ? bytes : 0;
    }
    Report(progress);
    const auto written = [&](uint64_t bytes) {
      ++progress.images;
      progress.bytes += bytes;
      Report(progress);
    };
    const FieldGathering gathering{
        catalog.listing,   catalog.values,         description,
        settings_.threads, settings_.thread_bytes, ImageMemory(settings_.threads * settings_.thread_bytes)};
    uint64_t assumed_upright = 0;
    for (uint32_t number = settings_.part.number; number < ids.size(); number += settings_.part.count) {
      if (!finished.contains(number)) {
        format::ShardWriter shard(fs_, workspace.DraftShardPath(number), description, number,
                                  StoredBytes(catalog.listing, ids[number], spool));
        if (catalog.fields.empty()) {
          Gather(catalog.listing, ids[number], spool, ImageMemory(0), shard, written);
        } else {
          assumed_upright += GatherWithFields(gathering, ids[number], spool, shard, written);
        }
        workspace.FinishShard(number, shard.Finish().digest);
      }
      spool.RemoveBucket(number);
    }
    if (assumed_upright > 0) {
      notice_(fmt::format(
          "EXIF turns {} of the images in a way that their fields' sizes do not show. Those fields are taken "
          "to be drawn on the upright picture",
          assumed_upright));
    }
  }

  // Writes the index and the manifest into the work folder.
  void Commit(Workspace& workspace, const Catalog& catalog) {
    const format::Description description = Describe(catalog, placement_, settings_.packing);
    format::PackCommit commit(description);
    uint64_t samples = 0;
    for (const auto& [number, digest] : workspace.FinishedShards()) {
      const FinishedShard shard = ReadFinishedShard(fs_, workspace.FinishedShardPath(number, digest));
      if (shard.tail.lineage != description.lineage) {
        throw Error(fmt::format("shard {} was made from another listing. Remove {} and run the command again", number,
                                Printable(workspace.folder().native())));
      }
      const format::Table& table = shard.tail.table;
      commit.AddShard({shard.bytes, static_cast<uint32_t>(table.locations.size()), digest}, table);
      samples += table.locations.size();
    }
    if (samples == 0) {
      ConvertResult result;
      SummarizeShards(fs_, workspace.FinishedShardPaths(Part()), result);
      workspace.Discard();
      FailWithoutSamples(result.rejected, SourcesName());
    }
    commit.Write(fs_, workspace.folder());
  }

  uint64_t ImageMemory(uint64_t reserved_bytes) const {
    const uint64_t files = catalog_ ? catalog_->listing.images.size() : source_bytes_ / kTypicalImageBytes;
    if (inputs_.table) reserved_bytes += inputs_.table->cells.memory_bytes();
    return std::min(MemoryForImages(settings_.memory_bytes, files, reserved_bytes), tuning_.most_image_memory_bytes);
  }

  SampleImages WantedImages() const { return options_.labels.empty() ? SampleImages::kMainOnly : SampleImages::kAll; }

  std::string SourcesName() const {
    return Printable(options_.sources[0].native()) + (options_.sources.size() > 1 ? " and the other sources" : "");
  }

  void Report(const ConvertProgress& progress) const {
    if (options_.on_progress) options_.on_progress(progress);
  }

  system::FileSystem& fs_;
  const ConvertOptions& options_;
  const Tuning& tuning_;
  const Settings settings_;
  const Notice notice_ = options_.on_notice ? options_.on_notice : [](const std::string&) {};
  const ListingProgress listing_progress_ = [this](uint64_t images) { Report({Stage::kListing, images}); };

  FieldInputs fields_;
  LabelInputs inputs_;
  Sources sources_;
  uint64_t source_bytes_ = 0;
  Placement placement_;
  std::optional<Catalog> catalog_;
};

}  // namespace

ConvertResult RunConversion(system::FileSystem& fs, const ConvertOptions& options, const Tuning& tuning) {
  try {
    return Conversion(fs, options, tuning).Run();
  } catch (const std::filesystem::filesystem_error& error) {
    system::ThrowIoError("examine", error.path1(), error.code().value());
  }
}

}  // namespace seekless::converter

seekless::ConvertResult seekless::Convert(const ConvertOptions& options) {
  return converter::RunConversion(system::FileSystem::Default(), options);
}
