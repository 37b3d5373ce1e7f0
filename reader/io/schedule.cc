#include "reader/io/schedule.h"

#include <utility>

#include "reader/plan/sequence.h"

namespace seekless::reader {
namespace {

constexpr uint64_t kChunkBytes = 4 << 20;
constexpr uint64_t kMaxTurnBytes = kRunBytes * 3 / 2;  // room for the longest run

}  // namespace

Schedule::Schedule(const format::Index& index, Plan epoch_plan, uint64_t epoch_number)
    : plan(std::move(epoch_plan)), epoch(epoch_number), places(plan.reads.size()) {
  uint64_t previous_end = 0;
  for (uint32_t read = 0; read < plan.reads.size(); ++read) {
    const uint32_t position = plan.reads[read];
    const format::Location at = index.location(position);
    const bool follows = read > 0 && position > plan.reads[read - 1] &&
                         position < index.shard_starts()[chunks.back().shard + 1] &&
                         at.offset - previous_end <= kMaxGapBytes;
    if (follows && at.offset + at.bytes - chunks.back().file_begin <= kChunkBytes) {
      chunks.back().has_gaps |= at.offset != previous_end;
    } else {
      if (!follows || turns.back().bytes + kChunkBytes > kMaxTurnBytes) turns.push_back({chunks.size()});
      Chunk& chunk = chunks.emplace_back();
      chunk.shard = index.ShardOf(position);
      chunk.first_read = read;
      chunk.file_begin = chunk.file_end = system::AlignDown(at.offset);
      turns.back().end_chunk = chunks.size();
    }
    Chunk& chunk = chunks.back();
    previous_end = at.offset + at.bytes;
    const uint64_t growth = system::AlignUp(previous_end) - chunk.file_end;
    chunk.file_end += growth;
    turns.back().bytes += growth;
    bytes += growth;
    chunk.end_read = read + 1;
    places[read] = {static_cast<uint32_t>(chunks.size() - 1), static_cast<uint32_t>(chunk.record_bytes)};
    chunk.record_bytes += at.bytes;
  }

  for (const Delivery& delivery : plan.deliveries) ++chunks[places[delivery.read].chunk].deliveries;
  for (const Chunk& chunk : chunks) {
    const uint64_t lead = chunk.has_gaps ? 0 : index.location(plan.reads[chunk.first_read]).offset - chunk.file_begin;
    for (uint32_t read = chunk.first_read; read < chunk.end_read; ++read) places[read].offset += lead;
  }
}

}  // namespace seekless::reader
