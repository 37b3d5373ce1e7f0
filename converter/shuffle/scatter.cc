#include "converter/shuffle/scatter.h"

#include <algorithm>

#include "converter/prepare.h"
#include "converter/shuffle/prepare_pool.h"

namespace seekless::converter {
namespace {

constexpr uint64_t kReadAheadPerThread = 16 << 20;

// One thread does all the I/O, so a disk that holds both the source and the pack alternates between long stretches of
// reading and of writing. Two threads would make it seek for every file. While this one writes, the pool works through
// what was read ahead.
class Scatterer {
 public:
  Scatterer(const ShardAssignment& assignment, const ScatterSettings& settings, Spool& spool,
            const StageProgress& progress)
      : assignment_(assignment),
        settings_(settings),
        spool_(spool),
        progress_(progress),
        pool_(settings.packing, settings.threads),
        bytes_(spool.source_bytes()) {}

  void Run(const Sources& sources) {
    progress_(0, bytes_);
    const FileKey resumed = spool_.last_key();
    for (uint32_t number = resumed.source; number < sources.size(); ++number) {
      const bool streamed = sources[number]->traits().streamed;
      sources[number]->Scan(
          {.wants = [&](const SourceFile& file) { return Consider(file, streamed); },
           .take = [&](const SourceFile& file, FileContents contents) { Take(file, std::move(contents)); },
           .resume_after = number == resumed.source ? resumed.ordinal : 0});
    }
    while (pool_.held_bytes() > 0) CollectOldest(/*wait=*/true);
    spool_.Save(/*is_last=*/true);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<Route> OwnRoute(const SourceFile& file) const {
    std::optional<Route> route;
    if (settings_.routes != nullptr) {
      if (const Route* const found = settings_.routes->Find(file.key)) route = *found;
    } else if (file.kind == FileKind::kImage) {
      if (const auto shard = assignment_.ShardOf(file.key, NameHash(file)))
        route = Route{file.key, *shard, settings_.treatment};
    }
    return route && settings_.part.Owns(route->shard) ? route : std::nullopt;
  }

  bool Consider(const SourceFile& file, bool streamed) {
    if (spool_.Find(file.key) != nullptr) return false;
    if (OwnRoute(file)) return true;
    if (streamed && settings_.routes == nullptr) Submit({file}, std::nullopt);
    return false;
  }

  void Take(const SourceFile& file, FileContents contents) {
    const Route route = OwnRoute(file).value_or(Route());
    PreparedFile prepared{.file = file, .bucket = route.shard, .treatment = route.treatment};
    prepared.file.kind = FileKind::kImage;  // the spool counts a field's file, and keeps its problem, as an image's
    prepared.file.text = contents.problem;
    // A field's file has no draw of its own.
    if (settings_.routes == nullptr) prepared.draw = assignment_.Draw(NameHash(file));
    const bool is_readable = contents.problem.empty();
    Submit(std::move(prepared), is_readable ? std::optional(std::move(contents)) : std::nullopt);
  }

  void Submit(PreparedFile file, std::optional<FileContents> contents) {
    const uint64_t cost = contents && !IsRaw(file.treatment) ? Preparer::Cost(settings_.packing, contents->bytes) : 0;
    const uint64_t decoding_bytes = cost > settings_.thread_bytes ? cost : 0;
    if (decoding_bytes + pool_.decoding_bytes() > 0) MakeRoom(decoding_bytes + (contents ? contents->bytes.size() : 0));
    pool_.Submit(std::move(file), std::move(contents), decoding_bytes);
    while (CollectOldest(/*wait=*/pool_.held_bytes() > ReadAheadBytes())) {
    }
  }

  // An image that is larger than all the memory ends up alone.
  void MakeRoom(uint64_t bytes) {
    const auto fits = [&] {
      return pool_.held_bytes() + pool_.decoding_bytes() + spool_.unsaved_bytes() + bytes <= settings_.memory_bytes;
    };
    while (!fits() && CollectOldest(/*wait=*/true)) {
    }
    if (!fits() && spool_.unsaved_bytes() > 0) Save();
  }

  void Save() {
    spool_.Save(/*is_last=*/false);
    saved_at_ = Clock::now();
  }

  // Enough to keep the pool busy while the unsaved records are written. More would only cost fresh memory.
  uint64_t ReadAheadBytes() const {
    return std::min(settings_.memory_bytes / 2, spool_.unsaved_bytes() + settings_.threads * kReadAheadPerThread);
  }

  bool CollectOldest(bool wait) {
    std::optional<PreparedFile> prepared = pool_.TakeOldest(wait);
    if (!prepared) return false;
    if (prepared->file.kind == FileKind::kImage) {
      bytes_ += prepared->file.bytes;
      images_ += prepared->treatment != Treatment::kFieldFile;
    }
    spool_.Add(std::move(*prepared));
    if (spool_.unsaved_bytes() >= std::min(settings_.memory_bytes / 2, settings_.most_unsaved_bytes) ||
        Clock::now() - saved_at_ >= settings_.checkpoint_interval) {
      Save();
    }
    progress_(images_, bytes_);
    return true;
  }

  const ShardAssignment& assignment_;
  const ScatterSettings& settings_;
  Spool& spool_;
  const StageProgress& progress_;
  PreparePool pool_;
  Clock::time_point saved_at_ = Clock::now();
  uint64_t images_ = 0;
  uint64_t bytes_;
};

}  // namespace

void Scatter(const Sources& sources, const ShardAssignment& assignment, const ScatterSettings& settings, Spool& spool,
             const StageProgress& progress) {
  if (!spool.complete()) Scatterer(assignment, settings, spool, progress).Run(sources);
}

}  // namespace seekless::converter
