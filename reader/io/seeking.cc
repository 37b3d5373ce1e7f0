// Whether an order that jumps around a pack will be slow.
#include <algorithm>

#include "format/index.h"
#include "reader/io/schedule.h"
#include "seekless/internal/given_order.h"
#include "system/machine.h"

namespace seekless::internal {
namespace {

constexpr size_t kProbedRecords = 64;
constexpr size_t kHarmlessSeeks = 64;
constexpr uint64_t kBytesWorthASeek = 4 << 20;

// Whether more than a few of the records would have to come from a hard disk or a server.
bool ComeFromSlowMedium(const format::Index& index, std::span<const int64_t> ids) {
  const std::unique_ptr<system::StoreClient> client = index.store().Connect();
  size_t misses = 0;
  for (size_t probe = 0; probe < kProbedRecords && misses <= kProbedRecords / 16; ++probe) {
    const uint32_t position = index.PositionOf(ids[probe * ids.size() / kProbedRecords]);
    const format::Location at = index.location(position);
    const std::string shard = format::ShardName(index.ShardOf(position));
    try {
      const auto file = client->Get(shard, system::Caching::kKeep);
      if (client->IsInCacheDir(shard, at.offset, at.offset + at.bytes) ||
          file->cache().ResidencyOf(at.offset, at.offset + at.bytes) == system::Residency::kWhole) {
        continue;
      }
      const system::ReadingStyle style = client->MediumOf(shard).style();
      misses += style.in_turns || style.is_remote;
    } catch (const IoError&) {
      // The read that needs this record will report it.
    }
  }
  return misses > kProbedRecords / 16;
}

}  // namespace

Seeking CostOfSeeking(const Pack& pack, std::span<const int64_t> ids) {
  const format::Index& index = pack.index();
  std::vector<bool> counted(index.size());
  uint64_t bytes = 0;
  uint64_t seeks = 0;
  uint64_t head = 0;
  for (const int64_t id : ids) {
    const uint32_t position = index.PositionOf(id);
    const format::Location at = index.location(position);
    seeks += at.offset < head || at.offset - head > reader::kMaxGapBytes;
    head = at.offset + at.bytes;
    if (!counted[position]) bytes += at.bytes;
    counted[position] = true;
  }
  if (seeks <= kHarmlessSeeks + bytes / kBytesWorthASeek || !ComeFromSlowMedium(index, ids)) return Seeking::kCheap;
  const uint64_t room = index.store().IsRemote() ? index.store().CacheDirBytes() : system::SpareMemory() / 5 * 4;
  return bytes <= room ? Seeking::kUntilCached : Seeking::kAlways;
}

}  // namespace seekless::internal
