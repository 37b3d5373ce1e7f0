#include "format/commit.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/framing.h"

namespace seekless::format {

PackCommit::PackCommit(Description description) { manifest_.description = std::move(description); }

void PackCommit::Claim(uint32_t id, int32_t label) {
  const Description& description = manifest_.description;
  if (id >= description.id_count || label < -1 || label >= std::ssize(description.classes)) {
    throw CorruptDataError(fmt::format("sample {} has an id or a label that is out of range", id));
  }
  if (id >= seen_.size()) seen_.resize(id + 1);
  if (seen_[id]) throw CorruptDataError(fmt::format("the id {} occurs twice", id));
  seen_[id] = true;
}

void PackCommit::AddShardsOf(const Index& pack) {
  const Manifest& before = pack.manifest();
  const Digest& lineage = pack.lineage();
  const system::ReadableFile& file = pack.file();
  const uint64_t details_begin = ReadStamp(file, 0, kIndexMagic).offset;
  BlockReader details(file, lineage, details_begin, file.Size());
  for (size_t shard = 0; shard < before.shards.size(); ++shard) details.Skip(kDetailsTag);
  location_blocks_ = system::ReadExactly(file, kStampBytes, details_begin - kStampBytes);
  detail_blocks_ = system::ReadExactly(file, details_begin, details.offset() - details_begin);
  if (before.indexed_holes > 0) {
    hole_blocks_ = system::ReadExactly(file, details.offset(), file.Size() - details.offset());
  } else {
    std::vector<uint8_t> no_holes;
    EncodeBlock(kHolesTag, {}, lineage, no_holes);
    EncodeBlock(kLostTag, {}, lineage, no_holes);
    for (size_t shard = 0; shard < before.shards.size(); ++shard) PutBytes(hole_blocks_, no_holes);
  }
  seen_.assign(before.description.id_count, true);
  manifest_.shards = before.shards;
  manifest_.indexed_holes = before.indexed_holes;
}

void PackCommit::AddShard(const ShardSummary& summary, const Table& table) {
  for (const Location& location : table.locations) Claim(location.id, location.label);
  for (const Hole& hole : table.holes) Claim(hole.id, hole.label);
  manifest_.shards.push_back(summary);
  manifest_.indexed_holes += table.holes.size();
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

  const uint64_t details_offset = kStampBytes + location_blocks_.size();
  std::vector<uint8_t> index;
  index.reserve(details_offset + detail_blocks_.size());
  EncodeStamp(kIndexMagic, {manifest.Fingerprint(), manifest.shards.size(), details_offset}, index);
  PutBytes(index, location_blocks_);
  PutBytes(index, detail_blocks_);
  if (manifest.indexed_holes > 0) PutBytes(index, hole_blocks_);
  manifest.index_bytes = index.size();
  manifest.index_digest = DigestOf(index);

  const std::string text = EncodeManifest(manifest);
  system::ReplaceFile(fs, pack / manifest.IndexName(), index);
  system::ReplaceFile(fs, pack / kManifestName, AsBytes(text));
  return manifest;
}

}  // namespace seekless::format
