#include "converter/growing_pack.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>

#include "converter/fields/alignment.h"
#include "converter/plain_text.h"
#include "format/limits.h"
#include "format/naming_file.h"
#include "format/shard.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/descriptor.h"
#include "system/local_volume.h"

namespace seekless::converter {
namespace {

std::string ManifestChecksumOf(system::FileSystem& fs, const Path& pack) {
  if (!std::filesystem::exists(pack)) {
    throw Error(fmt::format("there is no pack {} to add to. To make it, leave out {}", Printable(pack.native()),
                            internal::Setting("append", true)));
  }
  const system::LocalVolume volume(fs, pack);
  try {
    return format::ReadManifestChecksum(volume);
  } catch (const Error&) {
    format::ReadManifest(volume);  // which throws with a better message
    throw;
  }
}

std::string PathAndCause(const std::string& path, const std::string& cause) {
  return Composed(path) + '\0' + cause.substr(0, format::kMaxCauseBytes / 2);
}

}  // namespace

GrowingPack::GrowingPack(system::FileSystem& fs, const Path& pack)
    : name_(Printable(pack.native())),
      manifest_checksum_(ManifestChecksumOf(fs, pack)),
      index_(fs, pack, format::Index::Loading::kWhole) {
  RequireUnchanged();
  positions_.reserve(index_.size());
  for (uint32_t shard = 0, position = 0; shard < description().shard_count; ++shard) {
    RequireShard(shard);
    for (const format::Details& details : index_.ReadDetails(shard))
      positions_.emplace(Composed(details.path), position++);
  }
  index_.ForEachHole([&](const format::Hole& hole) {
    format::IsLost(hole) ? lost_.insert(Composed(hole.path)) : left_out_.insert(PathAndCause(hole.path, hole.cause));
  });
}

void GrowingPack::RequireShard(uint32_t shard) const {
  if (index_.volume().SizeOf(format::ShardName(shard)) == manifest().shards[shard].bytes) return;
  throw CorruptDataError(
      fmt::format("{} is missing, or has the wrong length. Run verify-shards --repair on the pack before adding to it",
                  Printable(index_.ShardPath(shard).native())),
      format::ShardName(shard));
}

std::optional<uint32_t> GrowingPack::Find(const std::string& path) const {
  const auto found = positions_.find(Composed(path));
  return found != positions_.end() ? std::optional(found->second) : std::nullopt;
}

bool GrowingPack::HasLost(const std::string& path) const { return lost_.contains(Composed(path)); }

bool GrowingPack::LeftOut(const std::string& path, const std::string& cause) const {
  return left_out_.contains(PathAndCause(path, cause));
}

void GrowingPack::RequireUnchanged() const {
  // A repair holds this lock, and does not start while there is a work folder.
  const system::Descriptor folder(index_.path().c_str());
  if (flock(folder.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw UnusableSourceError(name_ + " is being repaired. Add to it once that has ended");
  if (format::ReadManifestChecksum(index_.volume()) == manifest_checksum_) return;
  throw UnusableSourceError(name_ + " has been changed by another program meanwhile. Run the command again");
}

void GrowingPack::AddShardsTo(format::PackCommit& commit) const {
  if (manifest().holes.empty()) return commit.AddShardsOf(index_);
  // Where an earlier release listed the holes in the manifest, only the shards say which holes are whose.
  for (uint32_t shard = 0; shard < description().shard_count; ++shard) {
    const format::ShardSummary& summary = manifest().shards[shard];
    const auto file = index_.volume().Open(format::ShardName(shard), system::Caching::kKeep);
    commit.AddShard(summary, format::NamingFile(index_.ShardPath(shard),
                                                [&] { return format::ReadShardTail(*file, summary.bytes).table; }));
  }
}

void RequireUpright(const GrowingPack& pack, const std::string& path, format::Bytes image) {
  if (pack.description().packing.exif_rotate || StoredPicture::Of(image).orientation == 1) return;
  throw UnusableSourceError(
      fmt::format("{0} is meant to be turned as its EXIF tag says, but {1} was packed without {2}. Pack the new "
                  "samples by themselves, and merge the two packs with {2}",
                  Quoted(path), pack.name(), internal::Setting("exif_rotate", true)));
}

}  // namespace seekless::converter
