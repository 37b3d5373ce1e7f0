#include "converter/shuffle/bucket.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "converter/source/limits.h"

namespace seekless::converter {
namespace {

constexpr size_t kBucketBlockBytes = 8 << 20;
constexpr size_t kSharedBlockBytes = 1 << 20;  // where each thread has one
constexpr uint64_t kBucketGapBytes = 1 << 20;  // a disk reads through so much in the time of a seek
constexpr format::Digest kBucketLineage{};

// Waits until the block is on its way to the platter, since only a clean page can be dropped.
void WriteBlock(system::File& file, const Path& path, uint64_t offset, format::Bytes block) {
  file.WriteAt(offset, block);
  if (const int code = file.cache().WriteBack(offset, block.size())) system::ThrowIoError("write", path, code);
  file.cache().Drop(offset, block.size());
}

// Copies records, which are sorted by their offsets, back to back to `out`.
void CopyFromBucket(const system::File& file, std::span<const SpoolPlace> places, std::span<uint8_t> block,
                    uint8_t* out) {
  uint64_t block_begin = 0;
  uint64_t block_end = 0;
  // Where the bucket also holds other shards' records, a block ends with the run of those that are wanted.
  const auto wanted_block = [&] {
    uint64_t end = 0;
    for (const SpoolPlace& place : places) {
      if (end > 0 && (place.offset > end + kBucketGapBytes || end > block_begin + block.size())) break;
      end = place.offset + place.bytes;
    }
    return block.first(std::min<uint64_t>(system::AlignUp(end) - block_begin, block.size()));
  };
  for (; !places.empty(); places = places.subspan(1)) {
    for (uint64_t at = places[0].offset, end = at + places[0].bytes; at < end;) {
      if (at >= block_end) {
        block_begin = system::AlignDown(at);
        block_end = block_begin + file.ReadAt(block_begin, wanted_block());
        if (at >= block_end) throw CorruptDataError("it is cut short");
      }
      const uint64_t count = std::min(end, block_end) - at;
      std::memcpy(out, block.data() + (at - block_begin), count);
      out += count;
      at += count;
    }
  }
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

uint64_t BucketFiles::BlockBytes() const { return crew_.shares_io() ? kSharedBlockBytes : kBucketBlockBytes; }

std::span<uint8_t> BucketFiles::BlockOf(int thread) {
  if (blocks_[thread].size() == 0) blocks_[thread] = system::AlignedBuffer(BlockBytes());
  return blocks_[thread].span();
}

void BucketFiles::Write(system::FileSystem& fs, const Path& path, uint64_t offset,
                        std::span<std::vector<uint8_t>*> records) {
  const auto file = fs.Open(path, system::Access::kUpdate);
  std::vector<uint64_t> starts{0};
  for (const std::vector<uint8_t>* record : records) starts.push_back(starts.back() + record->size());
  crew_.Transfer((starts.back() + BlockBytes() - 1) / BlockBytes(), [&](size_t number, int thread) {
    const std::span<uint8_t> block = BlockOf(thread);
    const uint64_t begin = number * block.size();
    const uint64_t end = std::min(begin + block.size(), starts.back());
    for (size_t i = std::ranges::upper_bound(starts, begin) - starts.begin() - 1; starts[i] < end; ++i) {
      const uint64_t from = std::max(starts[i], begin);
      const uint64_t count = std::min(starts[i + 1], end) - from;
      std::memcpy(&block[from - begin], records[i]->data() + (from - starts[i]), count);
      if (count == starts[i + 1] - starts[i]) *records[i] = std::vector<uint8_t>();  // no other block needs it
    }
    // Whole pages, so that the next write neither reads one back nor endangers what is durable.
    const std::span<uint8_t> pages = block.first(system::AlignUp(end - begin));
    std::ranges::fill(pages.subspan(end - begin), 0);
    WriteBlock(*file, path, offset + begin, pages);
  });
  for (std::vector<uint8_t>* record : records) *record = std::vector<uint8_t>();
}

std::vector<format::Record> BucketFiles::Read(const system::File& file, std::span<const SpoolPlace> places) {
  std::vector<size_t> by_offset(places.size());
  std::iota(by_offset.begin(), by_offset.end(), 0);
  std::ranges::sort(by_offset, {}, [&](size_t i) { return places[i].offset; });
  std::vector<SpoolPlace> sorted;
  std::vector<uint64_t> starts{0};  // in `records_`
  std::vector<size_t> shares{0};    // each task's first record, then the count
  for (const size_t i : by_offset) {
    if (starts.back() - starts[shares.back()] >= kBucketBlockBytes) shares.push_back(sorted.size());
    sorted.push_back(places[i]);
    starts.push_back(starts.back() + places[i].bytes);
  }
  shares.push_back(sorted.size());
  const uint64_t total = starts.back();
  if (total > records_.size()) records_ = system::AlignedBuffer(total + total / 8);  // the spare is never touched

  // Shares would overlap by a page, for which a hard disk has to go round once more.
  const std::vector<size_t> reads = crew_.shares_io() ? shares : std::vector<size_t>{0, sorted.size()};
  crew_.Transfer(reads.size() - 1, [&](size_t i, int thread) {
    CopyFromBucket(file, std::span(sorted).first(reads[i + 1]).subspan(reads[i]), BlockOf(thread),
                   records_.data() + starts[reads[i]]);
  });
  std::vector<format::Record> records(places.size());
  crew_.Compute(shares.size() - 1, [&](size_t share, int) {
    for (size_t i = shares[share]; i < shares[share + 1]; ++i) {
      const format::Bytes encoded(records_.data() + starts[i], sorted[i].bytes);
      records[by_offset[i]] = ParseFromBucket(encoded);
      if (format::RecordChecksum(encoded) != sorted[i].checksum) throw CorruptDataError("it holds another record");
    }
  });
  return records;
}

}  // namespace seekless::converter
