#include "tests/fuzz/forgery.h"

#include <algorithm>
#include <cstring>

#include "format/framing.h"
#include "tests/support/files.h"

namespace seekless::fuzz {
namespace {

using format::Checksum;

template <typename T>
uint64_t NumberAt(Bytes bytes, size_t at) {
  return format::ByteReader(bytes.subspan(at)).Get<T>();
}

void StoreChecksum(std::span<uint8_t> frame, size_t at, uint64_t checksum) { std::memcpy(&frame[at], &checksum, 8); }

Bytes Body(Bytes frame, size_t header_bytes, uint64_t bytes) {
  return frame.subspan(header_bytes, std::min<uint64_t>(bytes, frame.size() - header_bytes));
}

// `frame` runs to the end of the file. The offsets are those in spec.md.
void ResealFrame(std::span<uint8_t> frame, uint64_t seed) {
  const std::string_view text = format::AsText(frame);
  if (text.starts_with(format::kRecordMagic) && frame.size() >= format::kRecordHeaderBytes) {
    const uint64_t bytes =
        NumberAt<uint16_t>(frame, 40) + NumberAt<uint32_t>(frame, 42) + NumberAt<uint32_t>(frame, 46);
    StoreChecksum(frame, 12, Checksum(Body(frame, format::kRecordHeaderBytes, bytes)));
    StoreChecksum(frame, 4, Checksum(frame.subspan(12, format::kRecordHeaderBytes - 12), seed));
  } else if (text.starts_with("SKL") && frame.size() >= format::kStampBytes) {
    StoreChecksum(frame, 48, Checksum(frame.first(48)));
  } else if (frame.size() >= format::kBlockHeaderBytes) {
    for (const std::string_view tag : {"DESC", "RECS", "INFO", "HOLE", "NEXT"}) {
      if (!text.starts_with(tag)) continue;
      StoreChecksum(frame, 24, Checksum(Body(frame, format::kBlockHeaderBytes, NumberAt<uint64_t>(frame, 8))));
      StoreChecksum(frame, 32, Checksum(frame.first(32), seed));
    }
  }
}

// Without its checksums.
void PutPlainBlock(std::string_view tag, Bytes content, uint32_t flags, Buffer& out) {
  format::PutBytes(out, format::AsBytes(tag));
  format::Put<uint32_t>(out, flags);
  for (const uint64_t value : {content.size(), content.size(), size_t{0}, size_t{0}}) format::Put<uint64_t>(out, value);
  format::PutBytes(out, content);
}

void PutSeedRecords(const format::Digest& lineage, format::Table& table, Buffer& shard) {
  const std::string file = "P5 16 16 255 " + std::string(256, 'x');
  Buffer scratch;
  for (const uint32_t id : {3, 0, 2}) {
    format::Record record = {.id = id, .label = static_cast<int32_t>(id % 2), .path = "a/b.pgm", .size = {16, 16}};
    record.codec = id == 0 ? Codec::kJpeg : Codec::kPnm;
    record.SetFile(format::AsBytes(file).first(id == 2 ? file.size() : 20), scratch);
    if (id == 0) record.entry_points = format::AsBytes("table");
    if (id == 3) record.original = format::Original{1000, 7};
    const size_t offset = shard.size();
    format::EncodeRecord(record, lineage, shard);
    table.Add(record, Bytes(shard).subspan(offset), offset);
  }
}

}  // namespace

Buffer Reseal(Bytes file, const format::Digest& lineage) {
  Buffer sealed = ToBuffer(file);
  // Backwards, because a frame's checksum covers whatever lies inside it.
  for (size_t at = sealed.size(); at-- > 0;) {
    if (sealed[at] >= 'D' && sealed[at] <= 'S') ResealFrame(std::span(sealed).subspan(at), lineage.Seed());
  }
  return sealed;
}

std::string ResealManifest(Bytes text) {
  constexpr size_t kDigitsAt = 17;
  constexpr size_t kDigits = 32;
  std::string sealed(format::AsText(text));
  if (text.size() < kDigitsAt + kDigits) return sealed;
  return sealed.replace(kDigitsAt, kDigits, format::DigestOf(text.subspan(kDigitsAt + kDigits)).Hex());
}

SeedPack::SeedPack(bool compressed_blocks) {
  const format::Digest lineage = format::DigestOf({});
  manifest.description = {lineage, 1, 5, {"a", "\xFF"}};
  const std::vector<format::Hole> holes = {{1, 0, "a/empty.jpg", "the file is empty"},
                                           {4, -1, "", "lost to damage: record 1f, 60 bytes at 900"}};
  const auto put_block = [&](std::string_view tag, Bytes content, Buffer& out) {
    compressed_blocks ? format::EncodeBlock(tag, content, lineage, out) : PutPlainBlock(tag, content, 0, out);
  };
  const auto put_ignorable_block = [](Buffer& out) { PutPlainBlock("NEXT", format::AsBytes("new"), 1 << 16, out); };

  Buffer description;
  put_block("DESC", format::AsBytes(format::EncodeDescription(manifest.description)), description);
  format::EncodeStamp(format::kShardMagic, {lineage, 0, format::kStampBytes + description.size()}, shard);
  format::PutBytes(shard, description);
  format::Table table;
  PutSeedRecords(lineage, table, shard);
  const uint64_t table_offset = shard.size();
  Buffer locations;
  put_block(format::kLocationsTag, format::EncodeLocations(table.locations), locations);
  put_ignorable_block(locations);
  Buffer details;
  put_block(format::kDetailsTag, format::EncodeDetails(table.details), details);
  format::PutBytes(shard, locations);
  format::PutBytes(shard, details);
  put_block(format::kHolesTag, format::EncodeHoles(holes), shard);
  shard.resize(system::kAlignment - format::kStampBytes);
  format::EncodeStamp(format::kShardEndMagic, {lineage, 0, table_offset}, shard);
  shard = Reseal(shard, lineage);
  manifest.shards = {{shard.size(), static_cast<uint32_t>(table.locations.size()), format::DigestOf(shard)}};

  format::EncodeStamp(format::kIndexMagic, {manifest.Fingerprint(), 1, format::kStampBytes + locations.size()}, index);
  format::PutBytes(index, locations);
  format::PutBytes(index, details);
  put_block(format::kHolesTag, format::EncodeHoles(holes), index);
  put_block(format::kLostTag, {}, index);
  manifest.indexed_holes = holes.size();
  index = Reseal(index, lineage);
  manifest.index_bytes = index.size();
  manifest.index_digest = format::DigestOf(index);
}

void SeedPack::Write(const Path& folder) const {
  testing::WriteFile(folder / format::ShardName(0), shard);
  testing::WriteFile(folder / manifest.IndexName(), index);
  testing::WriteFile(folder / format::kManifestName, format::AsBytes(format::EncodeManifest(manifest)));
}

}  // namespace seekless::fuzz
