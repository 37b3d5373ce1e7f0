#include "format/shard.h"

#include <algorithm>

#include "format/framing.h"
#include "format/limits.h"

namespace seekless::format {
namespace {

constexpr uint64_t kWriteBytes = 8 << 20;
constexpr uint64_t kGroupBytes = 512 << 10;
constexpr int kGroupsPerThread = 4;

}  // namespace

ShardWriter::ShardWriter(system::FileSystem& fs, const Path& path, const Description& description, uint32_t number,
                         uint64_t record_bytes)
    : file_(fs.Open(path, system::Access::kCreate)), lineage_(description.lineage), number_(number) {
  std::vector<uint8_t> block;
  EncodeBlock(kDescriptionTag, AsBytes(EncodeDescription(description.OfShard(number))), lineage_, block);
  EncodeStamp(kShardMagic, {lineage_, number_, kStampBytes + block.size()}, pending_);
  PutBytes(pending_, block);
  file_->Preallocate(system::AlignUp(pending_.size() + record_bytes + record_bytes / 512));  // a little for the table
}

void ShardWriter::Append(const Record& record) {
  const size_t start = pending_.size();
  EncodeRecord(record, lineage_, pending_);
  table_.Add(record, Bytes(pending_).subspan(start), written_ + start);
  if (pending_.size() >= kWriteBytes) Flush();
}

void ShardWriter::Append(std::span<const Record> records, system::Crew& crew) {
  groups_.resize(static_cast<size_t>(kGroupsPerThread) * crew.threads());
  while (!records.empty()) {
    size_t count = 0;
    for (uint64_t end = offset();
         count < groups_.size() && end - offset() < groups_.size() * kGroupBytes && !records.empty();) {
      Group& group = groups_[count++];
      size_t taken = 0;
      for (group.offset = end; taken < records.size() && end - group.offset < kGroupBytes;) {
        end += EncodedBytes(records[taken++]);
      }
      group.records = records.first(taken);
      records = records.subspan(taken);
    }
    AppendGroups(std::span(groups_).first(count), crew);
  }
}

void ShardWriter::AppendGroups(std::span<Group> groups, system::Crew& crew) {
  if (crew.shares_io() && !pending_.empty()) Flush();
  crew.Compute(groups.size(), [&](size_t i, int) {
    Group& group = groups[i];
    group.encoded.clear();
    for (const Record& record : group.records) EncodeRecord(record, lineage_, group.encoded);
    if (!crew.shares_io()) return;
    file_->WriteAt(group.offset, group.encoded);
    file_->cache().StartWriteBack(group.offset, group.encoded.size());
    if (i == 0) file_->cache().Drop(0, written_);
  });
  for (Group& group : groups) {
    Bytes rest = group.encoded;
    for (const Record& record : group.records) {
      const Bytes encoded = rest.first(EncodedBytes(record));
      rest = rest.subspan(encoded.size());
      if (crew.shares_io()) {
        table_.Add(record, encoded, written_);
        digester_.Update(encoded);
        written_ += encoded.size();
      } else {
        Copy(record, encoded);
      }
    }
    if (group.encoded.capacity() > 4 * kGroupBytes) group.encoded = std::vector<uint8_t>();
  }
}

void ShardWriter::Copy(const Record& record, Bytes encoded) {
  table_.Add(record, encoded, offset());
  PutBytes(pending_, encoded);
  if (pending_.size() >= kWriteBytes) Flush();
}

void ShardWriter::SkipTo(uint64_t target) {
  if (target < offset() || target > kMaxShardBytes) throw Error("a record's place in its shard is impossible");
  while (offset() < target) {
    pending_.resize(pending_.size() + std::min(target - offset(), kWriteBytes));
    if (pending_.size() >= kWriteBytes) Flush();
  }
}

void ShardWriter::AddHole(Hole hole) {
  hole.path.resize(std::min<size_t>(hole.path.size(), kMaxPathBytes));
  hole.cause.resize(std::min<size_t>(hole.cause.size(), kMaxCauseBytes));
  table_.holes.push_back(std::move(hole));
}

void ShardWriter::Flush() {
  file_->WriteAt(written_, pending_);
  digester_.Update(pending_);
  // Start writing back at once, so that the pages are clean by the time that a later flush drops them. Waiting for
  // them here would consume a write error that Sync must report.
  file_->cache().StartWriteBack(written_, pending_.size());
  file_->cache().Drop(0, written_);
  written_ += pending_.size();
  pending_.clear();
}

ShardSummary ShardWriter::Finish() {
  const uint64_t table_offset = offset();
  std::sort(table_.holes.begin(), table_.holes.end(), [](const Hole& a, const Hole& b) { return a.id < b.id; });
  EncodeBlock(kLocationsTag, EncodeLocations(table_.locations), lineage_, pending_);
  EncodeBlock(kDetailsTag, EncodeDetails(table_.details), lineage_, pending_);
  EncodeBlock(kHolesTag, EncodeHoles(table_.holes), lineage_, pending_);
  if (const std::vector<uint8_t> lost = EncodeLost(table_.holes); !lost.empty())
    EncodeBlock(kLostTag, lost, lineage_, pending_);
  SkipTo(system::AlignUp(offset() + kStampBytes) - kStampBytes);
  EncodeStamp(kShardEndMagic, {lineage_, number_, table_offset}, pending_);
  Flush();
  file_->Truncate(written_);  // returns the preallocated space that was not needed
  file_->Sync();
  file_->cache().Drop(0, written_);
  return {written_, static_cast<uint32_t>(table_.locations.size()), digester_.Finish()};
}

ShardHead ReadShardHead(const system::ReadableFile& file) {
  const Stamp stamp = ReadStamp(file, 0, kShardMagic);
  BlockReader blocks(file, stamp.identity, kStampBytes, stamp.offset);
  Description description = ParseDescription(AsText(blocks.Read(kDescriptionTag)));
  blocks.ExpectEnd();
  if (description.lineage != stamp.identity || stamp.number >= description.shard_count) {
    throw CorruptDataError("the shard's first stamp contradicts its description");
  }
  return {std::move(description), static_cast<uint32_t>(stamp.number), stamp.offset};
}

ShardTail ReadShardTail(const system::ReadableFile& file, uint64_t file_bytes) {
  if (file_bytes == 0 || file_bytes % system::kAlignment != 0) {
    throw CorruptDataError("the shard is cut short or has trailing bytes: its length is no multiple of 4096");
  }
  const uint64_t stamp_offset = file_bytes - kStampBytes;
  const Stamp stamp = ReadStamp(file, stamp_offset, kShardEndMagic);
  if (stamp.number >= kMaxShards) throw CorruptDataError("the shard's number is out of range");

  const TableBounds bounds{kMaxIds, kMaxClasses, stamp.offset};
  BlockReader blocks(file, stamp.identity, stamp.offset, stamp_offset);
  Table table;
  table.locations = ParseLocations(blocks.Read(kLocationsTag), bounds);
  table.details = ParseDetails(blocks.Read(kDetailsTag), table.locations.size());
  const std::vector<uint8_t> holes = blocks.Read(kHolesTag);
  table.holes = ParseHoles(holes, blocks.ReadIfAny(kLostTag), bounds);
  blocks.ExpectEnd();
  return {stamp.identity, static_cast<uint32_t>(stamp.number), stamp.offset, std::move(table)};
}

}  // namespace seekless::format
