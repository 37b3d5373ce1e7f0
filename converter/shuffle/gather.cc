#include "converter/shuffle/gather.h"

namespace seekless::converter {
namespace {

const SpoolPlace* RecordPlace(const ListedImage& image, const Spool& spool) {
  return image.problem.empty() && spool.HasRecord(image.key) ? spool.Find(image.key) : nullptr;
}

void AppendWithProgress(std::span<const format::Record> records, Spool& spool, format::ShardWriter& shard,
                        const std::function<void(size_t)>& appended) {
  constexpr uint64_t kBytesBetweenReports = 32 << 20;
  for (size_t begin = 0, end = 0; begin < records.size();) {
    for (uint64_t bytes = 0; end < records.size() && bytes < kBytesBetweenReports;) bytes += records[end++].data.size();
    shard.Append(records.subspan(begin, end - begin), spool.crew());
    while (begin < end) appended(begin++);
  }
}

}  // namespace

void Identify(const ListedImage& image, format::Record& record) {
  record.id = image.id;
  record.label = image.label;
  record.path = image.path;
}

std::map<uint32_t, std::vector<uint32_t>> SpentBuckets(const Listing& listing,
                                                       std::span<const std::vector<uint32_t>> shards,
                                                       const Spool& spool) {
  std::map<uint32_t, uint32_t> last_shards;  // by bucket
  for (uint32_t shard = 0; shard < shards.size(); ++shard) {
    for (const uint32_t id : shards[shard]) {
      if (const SpoolPlace* const place = RecordPlace(listing.images[id], spool)) last_shards[place->bucket] = shard;
    }
  }
  std::map<uint32_t, std::vector<uint32_t>> buckets;
  for (const auto& [bucket, shard] : last_shards) buckets[shard].push_back(bucket);
  return buckets;
}

uint64_t StoredBytes(const Listing& listing, std::span<const uint32_t> ids, const Spool& spool) {
  uint64_t bytes = 0;
  for (const uint32_t id : ids) {
    const ListedImage& image = listing.images[id];
    if (const SpoolPlace* const place = RecordPlace(image, spool))
      bytes += place->bytes + image.path.size() + SourceBytes(image) - image.bytes;
  }
  return bytes;
}

void Gather(const Listing& listing, std::span<const uint32_t> ids, Spool& spool, uint64_t memory_bytes,
            format::ShardWriter& shard, const std::function<void(uint64_t)>& written) {
  std::vector<uint32_t> batch;
  std::vector<SpoolPlace> places;
  uint64_t batch_bytes = 0;
  const auto write_batch = [&] {
    std::vector<format::Record> records = spool.ReadRecords(places);
    for (size_t i = 0; i < records.size(); ++i) Identify(listing.images[batch[i]], records[i]);
    AppendWithProgress(records, spool, shard, [&](size_t i) { written(format::EncodedBytes(records[i])); });
    batch.clear();
    places.clear();
    batch_bytes = 0;
  };
  for (const uint32_t id : ids) {
    const ListedImage& image = listing.images[id];
    const SpoolPlace* const place = RecordPlace(image, spool);
    if (place == nullptr) {
      shard.AddHole(
          {image.id, image.label, image.path, image.problem.empty() ? spool.WhyNoRecord(image.key) : image.problem});
      continue;
    }
    const uint64_t bytes = place->bytes + sizeof(format::Record) + sizeof(SpoolPlace);
    if (batch_bytes + bytes > memory_bytes || (!places.empty() && places[0].bucket != place->bucket)) write_batch();
    batch.push_back(id);
    places.push_back(*place);
    batch_bytes += bytes;
  }
  write_batch();
}

}  // namespace seekless::converter
