#include "converter/shuffle/gather.h"

namespace seekless::converter {
namespace {

const SpoolPlace* RecordPlace(const ListedImage& image, const Spool& spool) {
  const SpoolPlace* const place = spool.Find(image.key);
  return image.problem.empty() && place != nullptr && place->bytes > 0 ? place : nullptr;
}

std::string HoleCause(const ListedImage& image, const Spool& spool) {
  if (!image.problem.empty()) return image.problem;
  // A listing skips the bytes of each file, so it can get further through a damaged archive than reading does.
  return spool.RejectionCause(image.key).value_or("the archive could not be read as far as this file");
}

}  // namespace

uint64_t StoredBytes(const Listing& listing, std::span<const uint32_t> ids, const Spool& spool) {
  uint64_t bytes = 0;
  for (const uint32_t id : ids) {
    const ListedImage& image = listing.images[id];
    if (const SpoolPlace* const place = RecordPlace(image, spool)) bytes += place->bytes + image.path.size();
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
    for (size_t i = 0; i < records.size(); ++i) {
      format::Record& record = records[i];
      record.id = batch[i];
      record.label = listing.images[record.id].label;
      record.path = listing.images[record.id].path;
      shard.Append(record);
      written(format::EncodedBytes(record));
    }
    batch.clear();
    places.clear();
    batch_bytes = 0;
  };
  for (const uint32_t id : ids) {
    const ListedImage& image = listing.images[id];
    const SpoolPlace* const place = RecordPlace(image, spool);
    if (place == nullptr) {
      shard.AddHole({id, image.label, image.path, HoleCause(image, spool)});
      continue;
    }
    const uint64_t bytes = place->bytes + sizeof(format::Record) + sizeof(SpoolPlace);
    if (batch_bytes + bytes > memory_bytes) write_batch();
    batch.push_back(id);
    places.push_back(*place);
    batch_bytes += bytes;
  }
  write_batch();
}

}  // namespace seekless::converter
