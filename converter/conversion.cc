#include "converter/conversion.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "converter/fields/sample_preparer.h"
#include "converter/inherited_options.h"
#include "converter/intake.h"
#include "converter/moved_samples.h"
#include "converter/packed_part.h"
#include "converter/settings.h"
#include "converter/shuffle/gather.h"
#include "converter/shuffle/gather_fields.h"
#include "converter/shuffle/scatter.h"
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
// Where nothing seeks, holding more records at once only costs fresh memory.
constexpr uint64_t kSolidDiskBatchBytes = 64 << 20;
constexpr uint64_t kSolidDiskBytesPerBucket = 8 << 20;

void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

class Conversion {
 public:
  // `growing` is null except in an append.
  Conversion(system::FileSystem& fs, const ConvertOptions& options, const GrowingPack* growing, const Tuning& tuning)
      : fs_(fs),
        options_(options),
        growing_(growing),
        tuning_(tuning),
        settings_(CheckOptions(options, system::SpareMemory())),
        intake_(options, growing, notice_) {}

  ConvertResult Run() try { return Pack(); } catch (const PackExistsError&) {
    if (settings_.part.count == 1 || !IsPackedAlready()) throw;
    notice_(Printable(settings_.pack.native()) +
            " is whole already, from this source and these options, so this part has nothing to do");
    ConvertResult result = SummarizeCatalog(intake_.ListedCatalog());
    SummarizePack(fs_, settings_.pack, result);
    return result;
  } catch (const std::bad_alloc&) {
    throw IoError(fmt::format("out of memory, with {} at {} MiB and {} threads. Lower one of the two. The listing "
                              "takes about 500 bytes a file in any case",
                              internal::Option("memory_bytes"), settings_.memory_bytes >> 20, settings_.threads),
                  ENOMEM);
  }

 private:
  ConvertResult Pack() {
    CheckTarget(fs_, settings_.pack, options_.force || options_.append);
    intake_.Open(fs_, settings_.packing);
    Survey();
    const format::Manifest* const before = growing_ != nullptr ? &growing_->manifest() : nullptr;
    Workspace workspace(fs_, settings_.pack,
                        MakeTerms(settings_, intake_.sources(), intake_.labels(), intake_.fields(), before),
                        settings_.part, {options_.force, options_.append}, notice_, tuning_.turn_patience);
    if (workspace.resumed()) notice_("resuming the unfinished work in " + Printable(settings_.pack.native()));
    try {
      return Complete(workspace);
    } catch (const UnusableSourceError&) {
      GiveUp(workspace);
      throw;
    } catch (...) {
      if (intake_.sources()[0]->traits().change_stamp.empty()) GiveUp(workspace);
      throw;
    }
  }

  ConvertResult Complete(Workspace& workspace) {
    if (!workspace.HoldsWholePack()) {
      if (growing_ != nullptr) growing_->RequireUnchanged();
      WriteOwnShards(workspace);
    } else if (!intake_.catalog() && intake_.callers_source() != nullptr) {
      CatalogAfterReading(OpenSpool(workspace), workspace);
    }
    const Catalog& catalog = intake_.ListedCatalog();
    ConvertResult result = SummarizeCatalog(catalog);
    result.resumed = workspace.resumed();
    result.unfinished_parts = workspace.FinishPart();
    if (result.unfinished_parts > 0) {
      SummarizeShards(fs_, workspace.FinishedShardPaths(settings_.part), result);
      return result;
    }
    if (workspace.HoldsWholePack() || Commit(workspace, catalog)) workspace.PublishAndClose();
    SummarizePack(fs_, settings_.pack, result);
    if (growing_ != nullptr) SummarizeAppend(growing_->manifest(), result);
    return result;
  }

  // Drops work that no later run can use. A whole pack stays, since it may have half replaced an earlier one.
  void GiveUp(Workspace& workspace) const try {
    if (settings_.part.count > 1 || workspace.is_closed() || workspace.HoldsWholePack()) return;
    workspace.FinishPart();
    workspace.Discard();
  } catch (const IoError&) {
    // The first error is the one to report, and the next run clears the folder.
  }

  // A part that was killed at its very end may be run again after another has committed the pack.
  bool IsPackedAlready() {
    if (std::filesystem::exists(settings_.pack / kWorkFolderName / kTermsName)) return false;
    if (intake_.sources().empty()) intake_.Open(fs_, settings_.packing);
    const format::Index index(fs_, settings_.pack);
    return index.manifest().description == Describe(intake_.ListedCatalog(), Place(), settings_.packing, nullptr) &&
           PartMatchesSources(index, settings_.part, intake_.ListedCatalog().listing, intake_.sources());
  }

  // Finds every mistake that can be found cheaply, before anything is written.
  void Survey() {
    if (intake_.callers_source() != nullptr) {
      source_bytes_ = intake_.callers_source()->traits().bytes;
      assignment_ = ShardAssignment::OfBuckets(settings_.packing);
      return;
    }
    uint64_t streamed_bytes = 0;
    for (const auto& source : intake_.sources()) {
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
    if (streamed_bytes <= tuning_.list_archives_below_bytes || options_.keep_order || intake_.is_listed_first() ||
        with_spare(WithPackOverhead(source_bytes_)) > space) {
      // Images that wait for their values fill the buckets at their full size.
      const Catalog& catalog = intake_.ListedCatalog();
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
    assignment_ = Place();
  }

  uint32_t ShardCount() {
    return intake_.is_listed_first() || intake_.callers_source() != nullptr
               ? CountShards(intake_.ListedCatalog().listing, options_.shard_bytes)
               : CountShards(intake_.sources(), options_.shard_bytes);
  }

  Treatment TreatmentOfImages() {
    if (intake_.callers_source() == nullptr && !intake_.is_listed_first()) return Treatment::kImage;
    const std::vector<Field>& fields = intake_.is_listed_first()
                                           ? intake_.ListedCatalog().fields
                                           : intake_.callers_source()->traits().samples.value().fields;
    if (fields.empty()) return Treatment::kImage;
    return SamplePreparer::ImagesWaitForValues(settings_.packing, fields) ? Treatment::kRawImage
                                                                          : Treatment::kImageBeforeFields;
  }

  ShardAssignment Place() {
    const uint32_t shard_count = ShardCount();
    return options_.keep_order ? ShardAssignment::InOrder(shard_count, intake_.ListedCatalog().listing)
                               : ShardAssignment::Shuffled(shard_count, options_.seed);
  }

  void CatalogAfterReading(const Spool& spool, Workspace& workspace) {
    intake_.CatalogAfterReading(spool, settings_.part, [&] {
      if (workspace.FinishPart() == 0) workspace.Discard();
    });
  }

  Spool OpenSpool(const Workspace& workspace) const {
    const bool shares_io = tuning_.shares_io.value_or(fs_.TakesParallelIo(workspace.folder()));
    return {fs_, workspace.folder(), settings_.part, settings_.threads, shares_io};
  }

  void WriteOwnShards(Workspace& workspace) {
    Spool spool = OpenSpool(workspace);
    if (intake_.callers_source() != nullptr) intake_.callers_source()->TakeUp(spool.ReadFiles());
    ScatterSources(spool);
    if (!intake_.catalog()) CatalogAfterReading(spool, workspace);
    if (growing_ != nullptr && !PassOverStillBad(*growing_, spool, intake_.catalog().value(), notice_)) return;
    if (intake_.callers_source() != nullptr) assignment_ = Place();
    ReturnFreedMemory();
    GatherShards(spool, workspace);
  }

  void ScatterSources(Spool& spool) {
    const uint32_t own_shards = assignment_.shard_count() / settings_.part.count;
    std::optional<Routes> routes;
    if (intake_.is_listed_first()) routes.emplace(intake_.ListedCatalog().listing, assignment_, TreatmentOfImages());
    const ScatterSettings settings{
        settings_.packing,
        settings_.part,
        settings_.threads,
        settings_.thread_bytes,
        ImageMemory(settings_.threads * settings_.thread_bytes),
        kCheckpointInterval + own_shards * kCheckpointIntervalPerShard,
        routes ? &*routes : nullptr,
        TreatmentOfImages(),
        spool.crew().shares_io() ? kSolidDiskBatchBytes + own_shards * kSolidDiskBytesPerBucket : UINT64_MAX};
    const bool has_streams = std::ranges::any_of(intake_.sources(), [](auto& s) { return s->traits().streamed; });
    const uint64_t total = routes        ? routes->source_bytes() / settings_.part.count
                           : has_streams ? source_bytes_
                                         : source_bytes_ / settings_.part.count;
    Scatter(intake_.sources(), assignment_, settings, spool, [&](uint64_t images, uint64_t bytes) {
      Report({Stage::kReading, images, total > 0 ? std::min(bytes, total) : bytes, total});
    });
  }

  void GatherShards(Spool& spool, Workspace& workspace) {
    const Catalog& catalog = intake_.ListedCatalog();
    const format::Description description = Describe(catalog, assignment_, settings_.packing, growing_);
    const std::vector<std::vector<uint32_t>> ids = assignment_.Distribute(catalog.listing);
    const std::map<uint32_t, format::Digest> finished = workspace.FinishedShards();
    const uint32_t first = description.shard_count - assignment_.shard_count();  // an append's shards follow the pack's
    auto spent_buckets = SpentBuckets(catalog.listing, ids, spool);
    ConvertProgress progress{Stage::kWriting};
    for (uint32_t number = settings_.part.number; number < ids.size(); number += settings_.part.count) {
      const uint64_t bytes = StoredBytes(catalog.listing, ids[number], spool);
      progress.total_bytes += bytes;
      progress.bytes += finished.contains(first + number) ? bytes : 0;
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
      if (!finished.contains(first + number)) {
        // Only a disk that seeks needs the shard in one piece.
        const uint64_t reserved = spool.crew().shares_io() ? 0 : StoredBytes(catalog.listing, ids[number], spool);
        format::ShardWriter shard(fs_, workspace.DraftShardPath(first + number), description, first + number, reserved);
        if (catalog.fields.empty()) {
          const uint64_t most_bytes = spool.crew().shares_io() ? kSolidDiskBatchBytes : UINT64_MAX;
          Gather(catalog.listing, ids[number], spool, std::min(ImageMemory(0), most_bytes), shard, written);
        } else {
          assumed_upright += GatherWithFields(gathering, ids[number], spool, shard, written);
        }
        workspace.FinishShard(first + number, shard.Finish().digest);
      }
      spool.RemoveBuckets(spent_buckets[number]);
    }
    if (assumed_upright > 0) {
      notice_(fmt::format(
          "EXIF turns {} of the images in a way that their fields' sizes do not show. Those fields are taken "
          "to be drawn on the upright picture",
          assumed_upright));
    }
  }

  // Writes the index and the manifest into the work folder. Where an append has nothing new, it ends the work instead.
  bool Commit(Workspace& workspace, const Catalog& catalog) {
    const format::Description description = Describe(catalog, assignment_, settings_.packing, growing_);
    format::PackCommit commit(description);
    if (growing_ != nullptr) growing_->AddShardsTo(commit);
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
      const auto is_known = [&](const RejectedFile& file) { return growing_->LeftOut(file.path, file.cause); };
      if (growing_ != nullptr && std::ranges::all_of(result.rejected, is_known)) return false;
      FailWithoutSamples(result.rejected, intake_.SourcesName(), options_.append);
    }
    if (const auto& held = intake_.held()) {
      RefuseMovedSamples(fs_, *growing_, held->is_in_source(), workspace.FinishedShardPaths(Part()));
      growing_->RequireUnchanged();
    }
    commit.Write(fs_, workspace.folder());
    return true;
  }

  uint64_t ImageMemory(uint64_t reserved_bytes) {
    const auto& catalog = intake_.catalog();
    const uint64_t files = catalog ? catalog->listing.images.size() : source_bytes_ / kTypicalImageBytes;
    if (const auto& table = intake_.labels().table) reserved_bytes += table->cells.memory_bytes();
    return std::min(MemoryForImages(settings_.memory_bytes, files, reserved_bytes), tuning_.most_image_memory_bytes);
  }

  void Report(const ConvertProgress& progress) const {
    if (options_.on_progress) options_.on_progress(progress);
  }

  system::FileSystem& fs_;
  const ConvertOptions& options_;
  const GrowingPack* const growing_;
  const Tuning& tuning_;
  Settings settings_;
  const Notice notice_ = options_.on_notice ? options_.on_notice : [](const std::string&) {};
  Intake intake_;
  uint64_t source_bytes_ = 0;
  ShardAssignment assignment_;
};

ConvertResult RunAppend(system::FileSystem& fs, ConvertOptions options, const Tuning& tuning) {
  const Path pack = CheckOptions(options, 0).pack;
  // Work that only had to move into place is finished first, so that it is clear which pack is added to.
  if (Workspace::HoldsWholePack(pack)) {
    Workspace earlier(
        fs, pack, Terms(), Part(), {.append = true}, [](const std::string&) {}, tuning.turn_patience);
    if (earlier.HoldsWholePack() && earlier.FinishPart() == 0) earlier.PublishAndClose();
    if (options.on_notice) options.on_notice("finished the interrupted work in " + Printable(pack.native()));
  }
  const GrowingPack growing(fs, pack);
  const bool has_files = std::ranges::any_of(options.sources, [&](const Path& source) { return !IsPack(fs, source); });
  ContinueOptions(growing.description(), has_files, options);
  return Conversion(fs, options, &growing, tuning).Run();
}

}  // namespace

ConvertResult RunConversion(system::FileSystem& fs, const ConvertOptions& options, const Tuning& tuning) {
  try {
    return options.append ? RunAppend(fs, options, tuning) : Conversion(fs, options, nullptr, tuning).Run();
  } catch (const std::filesystem::filesystem_error& error) {
    system::ThrowIoError("examine", error.path1(), error.code().value());
  }
}

}  // namespace seekless::converter

seekless::ConvertResult seekless::Convert(const ConvertOptions& options) {
  return converter::RunConversion(system::FileSystem::Default(), options);
}
