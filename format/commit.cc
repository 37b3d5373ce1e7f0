#include "format/commit.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/framing.h"

namespace seekless::format {

PackCommit::PackCommit(Description description, size_t most_listed_holes) : most_listed_holes_(most_listed_holes) {
  manifest_.description = std::move(description);
}

void PackCommit::Claim(uint32_t id, int32_t label) {
  const Description& description = manifest_.description;
  if (id >= description.id_count || label < -1 || label >= std::ssize(description.classes)) {
    throw CorruptDataError(fmt::format("sample {} has an id or a label that is out of range", id));
  }
  if (id >= seen_.size()) seen_.resize(id + 1);
  if (seen_[id]) throw CorruptDataError(fmt::format("the id {} occurs twice", id));
  seen_[id] = true;
}

void PackCommit::AddShard(const ShardSummary& summary, const Table& table) {
  for (const Location& location : table.locations) Claim(location.id, location.label);
  for (const Hole& hole : table.holes) Claim(hole.id, hole.label);
  manifest_.shards.push_back(summary);
  hole_count_ += table.holes.size();
  if (hole_count_ <= most_listed_holes_)
    manifest_.holes.insert(manifest_.holes.end(), table.holes.begin(), table.holes.end());
  const Digest& lineage = manifest_.description.lineage;
  EncodeBlock(kLocationsTag, EncodeLocations(table.locations), lineage, location_blocks_);
  EncodeBlock(kDetailsTag, EncodeDetails(table.details), lineage, detail_blocks_);
  EncodeBlock(kHolesTag, EncodeHoles(table.holes), lineage, hole_blocks_);
  EncodeBlock(kLostTag, EncodeLost(table.holes), lineage, hole_blocks_);
}

Manifest PackCommit::Write(system::FileSystem& fs, const Path& pack) const {
  Manifest manifest = manifest_;
  if (manifest.shards.size() != manifest.description.shard_count ||
      std::count(seen_.begin(), seen_.end(), true) != manifest.description.id_count) {
    throw CorruptDataError("the shards do not account for every sample");
  }
  std::sort(manifest.holes.begin(), manifest.holes.end(), [](const Hole& a, const Hole& b) { return a.id < b.id; });

  const uint64_t details_offset = kStampBytes + location_blocks_.size();
  std::vector<uint8_t> index;
  index.reserve(details_offset + detail_blocks_.size());
  EncodeStamp(kIndexMagic, {manifest.Fingerprint(), manifest.shards.size(), details_offset}, index);
  PutBytes(index, location_blocks_);
  PutBytes(index, detail_blocks_);
  if (hole_count_ > most_listed_holes_) {
    PutBytes(index, hole_blocks_);
    manifest.holes.clear();
    manifest.indexed_holes = hole_count_;
  }
  manifest.index_bytes = index.size();
  manifest.index_digest = DigestOf(index);

  const std::string text = EncodeManifest(manifest);
  system::ReplaceFile(fs, pack / manifest.IndexName(), index);
  system::ReplaceFile(fs, pack / kManifestName, AsBytes(text));
  return manifest;
}

}  // namespace seekless::format
