#include "converter/growing_pack.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "converter/plain_text.h"
#include "converter/samples/pack_source.h"
#include "format/shard.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/descriptor.h"
#include "system/local_store.h"

namespace seekless::converter {
namespace {

const Path& RequirePackToGrow(const Path& pack) {
  if (std::filesystem::exists(pack)) return pack;
  throw Error(fmt::format("there is no pack {} to add to. To make it, leave out {}", Printable(pack.native()),
                          internal::Setting("append", true)));
}

}  // namespace

GrowingPack::GrowingPack(system::FileSystem& fs, const Path& pack)
    : fs_(fs), name_(Printable(pack.native())), index_(fs, RequirePackToGrow(pack)) {
  RequireUnchanged();
  for (uint32_t shard = 0, position = 0; shard < description().shard_count; ++shard) {
    const format::Table table = ReadTable(shard);
    for (const format::Details& details : table.details) positions_.emplace(Composed(details.path), position++);
    for (const format::Hole& hole : table.holes) (format::IsLost(hole) ? lost_ : left_out_).insert(Composed(hole.path));
  }
}

format::Table GrowingPack::ReadTable(uint32_t shard) const {
  const auto refuse = [&](const char* cause) {
    return CorruptDataError(fmt::format("{} is damaged: {}. Run verify-shards --repair on the pack before adding to it",
                                        Printable(index_.ShardPath(shard).native()), cause),
                            format::ShardName(shard));
  };
  try {
    const auto file = index_.store().Open(format::ShardName(shard), system::Caching::kKeep);
    format::Table table = format::ReadShardTail(*file, manifest().shards[shard].bytes).table;
    uint32_t position = index_.shard_starts()[shard];
    const auto is_indexed = [&](const format::Location& location) { return location == index_.location(position++); };
    if (table.locations.size() != manifest().shards[shard].records || !std::ranges::all_of(table.locations, is_indexed))
      throw CorruptDataError("it lists other records than the index");
    return table;
  } catch (const CorruptDataError& error) {
    throw refuse(error.what());
  } catch (const IoError& error) {
    if (format::IsDamage(error)) throw refuse(error.what());
    throw;
  }
}

void GrowingPack::ReadSourceFiles(const std::vector<uint32_t>& positions, const ListingProgress& progress) {
  source_files_.resize(index_.size());
  RecordSweep sweep(index_);
  std::vector<uint8_t> scratch;
  for (const uint32_t position : positions) {
    sweep.Read(position, [&](const format::Record& record) { source_files_[position] = record.SourceFile(scratch); });
    progress(0);
  }
}

void GrowingPack::RequireSame(uint32_t position, const std::string& path, const FileContents& contents) const {
  if (!contents.problem.empty() || contents.SourceFile() == source_files_[position]) return;
  throw UnusableSourceError(
      fmt::format("{} has {} already, as sample {}, but with other bytes. An append changes no sample: rename the new "
                  "file, or pack everything anew",
                  name_, Quoted(path), index_.ids()[position]));
}

bool GrowingPack::Holds(const std::string& path, const FileContents& contents, const ListingProgress& progress) {
  const auto found = positions_.find(Composed(path));
  if (found == positions_.end()) return lost_.contains(Composed(path));
  if (source_files_.empty()) {
    std::vector<uint32_t> all(index_.size());
    std::iota(all.begin(), all.end(), 0);
    ReadSourceFiles(all, progress);
  }
  RequireSame(found->second, path, contents);
  return true;
}

void GrowingPack::PassOverHeld(Listing& listing, const Sources& sources, const ListingProgress& progress) {
  std::map<FileKey, std::pair<const ListedImage*, uint32_t>> held;
  std::vector<uint32_t> positions;
  for (ListedImage& image : listing.images) {
    const auto found = positions_.find(Composed(image.path));
    image.is_passed_over = found != positions_.end() || lost_.contains(Composed(image.path));
    if (found == positions_.end() || !image.problem.empty()) continue;
    held[image.key] = {&image, found->second};
    positions.push_back(found->second);
  }
  if (held.empty()) return;
  std::ranges::sort(positions);
  ReadSourceFiles(positions, progress);
  uint64_t images = 0;
  const auto compare = [&](const SourceFile& file, const FileContents& contents) {
    const auto [image, position] = held.at(file.key);
    RequireSame(position, image->path, contents);
    progress(++images);
  };
  for (const auto& source : sources) {
    source->Scan({.wants = [&](const SourceFile& file) { return held.contains(file.key); }, .take = compare});
  }
}

void GrowingPack::NoteOtherLabels(const Listing& listing, const Notice& notice) const {
  const auto has_other_label = [&](const ListedImage& image) {
    if (!image.is_passed_over || image.label == kNoLabel) return false;
    const auto found = positions_.find(Composed(image.path));
    return found != positions_.end() && index_.labels()[found->second] != image.label;
  };
  const auto first = std::ranges::find_if(listing.images, has_other_label);
  if (first == listing.images.end()) return;
  notice(fmt::format(
      "the source gives {} of the pack's samples another class, such as {}. They keep their labels: to "
      "change those, give the pack as the source of a new one, with {}",
      std::ranges::count_if(listing.images, has_other_label), Quoted(first->path), internal::Option("labels")));
}

bool GrowingPack::LeftOut(const std::string& path) const { return left_out_.contains(Composed(path)); }

void GrowingPack::RequireUnchanged() const {
  // A repair holds this lock, and does not start while there is a work folder.
  const system::Descriptor folder(index_.path().c_str());
  if (flock(folder.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error(name_ + " is being repaired. Add to it once that has ended");
  if (format::ReadManifest(system::LocalStore(fs_, index_.path())) == manifest()) return;
  throw Error(name_ + " has been changed by another program meanwhile. Run the command again");
}

void GrowingPack::AddShardsTo(format::PackCommit& commit) const {
  for (uint32_t shard = 0; shard < description().shard_count; ++shard)
    commit.AddShard(manifest().shards[shard], ReadTable(shard));
}

}  // namespace seekless::converter
