#include "converter/shuffle/bucket.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "converter/source/limits.h"

namespace seekless::converter {
namespace {

constexpr size_t kBucketBlockBytes = 8 << 20;
constexpr uint64_t kBucketGapBytes = 1 << 20;  // a disk reads through so much in the time of a seek
constexpr format::Digest kBucketLineage{};

// Waits until the block is on its way to the platter, since only a clean page can be dropped.
void WriteBlock(system::File& file, const Path& path, uint64_t offset, format::Bytes block) {
  file.WriteAt(offset, block);
  if (const int code = file.cache().WriteBack(offset, block.size())) system::ThrowIoError("write", path, code);
  file.cache().Drop(offset, block.size());
}

}  // namespace

std::vector<uint8_t> EncodeForBucket(const format::Record& record) {
  std::vector<uint8_t> encoded;
  encoded.reserve(format::EncodedBytes(record));
  format::EncodeRecord(record, kBucketLineage, encoded);
  return encoded;
}

format::Record ParseFromBucket(format::Bytes encoded) { return format::ParseRecord(encoded, kBucketLineage); }

format::Record RawRecord(format::Bytes file) {
  return {.size = {1, 1}, .data = file, .file_bytes = static_cast<uint32_t>(file.size())};
}

void KeepPictureForBucket(const StoredPicture& picture, format::Record& record) {
  record.other_values = {reinterpret_cast<const uint8_t*>(&picture), sizeof picture};
}

StoredPicture PictureInBucket(const format::Record& record) {
  return format::ByteReader(record.other_values).Get<StoredPicture>();
}

void KeepBelongingsForBucket(const Belongings& belongings, format::Record& record) {
  belongings.AttachTo(record);
  record.column_values = belongings.values;
  if (format::EncodedBytes(record) > format::kMaxRecordBytes) throw CorruptDataError(kSampleTooLarge);
}

void WriteToBucket(system::FileSystem& fs, const Path& path, uint64_t offset,
                   std::span<std::vector<uint8_t>*> records) {
  const auto file = fs.Open(path, system::Access::kUpdate);
  std::vector<uint8_t> block;
  block.reserve(kBucketBlockBytes);
  for (std::vector<uint8_t>* record : records) {
    for (format::Bytes rest = *record; !rest.empty();) {
      const size_t count = std::min(rest.size(), kBucketBlockBytes - block.size());
      format::PutBytes(block, rest.first(count));
      rest = rest.subspan(count);
      if (block.size() < kBucketBlockBytes) continue;
      WriteBlock(*file, path, offset, block);
      offset += block.size();
      block.clear();
    }
    *record = std::vector<uint8_t>();
  }
  // Whole pages, so that the next write neither reads one back nor endangers what is durable.
  block.resize(system::AlignUp(block.size()));
  if (!block.empty()) WriteBlock(*file, path, offset, block);
}

std::vector<format::Record> BucketReader::Read(const system::File& file, std::span<const SpoolPlace> places) {
  std::vector<size_t> by_offset(places.size());
  std::iota(by_offset.begin(), by_offset.end(), 0);
  std::sort(by_offset.begin(), by_offset.end(),
            [&](size_t a, size_t b) { return places[a].offset < places[b].offset; });
  uint64_t total = 0;
  for (const SpoolPlace& place : places) total += place.bytes;
  if (total > records_.size()) records_ = system::AlignedBuffer(total + total / 8);  // the spare is never touched
  const uint64_t block_bytes = std::min(system::AlignUp(file.Size()), kBucketBlockBytes);
  if (block_bytes > block_.size()) block_ = system::AlignedBuffer(block_bytes);

  std::vector<format::Record> records(places.size());
  uint8_t* out = records_.data();
  uint64_t block_begin = 0;
  uint64_t block_end = 0;
  // Where the bucket also holds other shards' records, a block ends with the run of those that are wanted.
  const auto wanted_block = [&](std::span<const size_t> rest) {
    uint64_t end = 0;
    for (const size_t index : rest) {
      if (end > 0 && (places[index].offset > end + kBucketGapBytes || end > block_begin + block_.size())) break;
      end = places[index].offset + places[index].bytes;
    }
    return block_.span().first(std::min<uint64_t>(system::AlignUp(end) - block_begin, block_.size()));
  };
  for (size_t done = 0; done < by_offset.size(); ++done) {
    const size_t index = by_offset[done];
    const SpoolPlace& place = places[index];
    const format::Bytes encoded(out, place.bytes);
    for (uint64_t at = place.offset, end = at + place.bytes; at < end;) {
      if (at >= block_end) {
        block_begin = system::AlignDown(at);
        block_end = block_begin + file.ReadAt(block_begin, wanted_block(std::span(by_offset).subspan(done)));
        if (at >= block_end) throw CorruptDataError("it is cut short");
      }
      const uint64_t count = std::min(end, block_end) - at;
      std::memcpy(out, block_.data() + (at - block_begin), count);
      out += count;
      at += count;
    }
    records[index] = ParseFromBucket(encoded);
    if (format::RecordChecksum(encoded) != place.checksum) throw CorruptDataError("it holds another record");
  }
  return records;
}

}  // namespace seekless::converter
