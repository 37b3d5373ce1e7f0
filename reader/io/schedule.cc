#include "reader/io/schedule.h"

#include <algorithm>
#include <utility>

#include "reader/plan/sequence.h"

namespace seekless::reader {
namespace {

constexpr uint64_t kChunkBytes = 4 << 20;
constexpr uint64_t kMaxTurnBytes = kRunBytes * 3 / 2;  // room for the longest run

// Each turn is shared from end to end. Another rank's turn begins and ends a few records away from ours, and a margin
// saves it the seeks for those.
void ShareTurns(Schedule& schedule) {
  uint64_t gap_bytes = schedule.bytes;
  for (const Chunk& chunk : schedule.chunks) gap_bytes -= chunk.record_bytes;
  const uint64_t margin = std::min(2 * gap_bytes / std::max<size_t>(schedule.plan.reads.size(), 1), kMaxGapBytes);
  for (const Turn& turn : schedule.turns) {
    for (size_t i = turn.first_chunk; i < turn.end_chunk; ++i) {
      Chunk& chunk = schedule.chunks[i];
      chunk.shared_begin = i > turn.first_chunk ? schedule.chunks[i - 1].file_end
                                                : chunk.file_begin - std::min(chunk.file_begin, margin);
      chunk.shared_end = chunk.file_end + (i + 1 == turn.end_chunk ? margin : 0);
    }
  }
}

}  // namespace

Schedule::Schedule(const format::Index& index, Plan epoch_plan, uint64_t epoch_number, uint64_t shared_gap_bytes)
    : plan(std::move(epoch_plan)), epoch(epoch_number), places(plan.reads.size()) {
  uint64_t previous_end = 0;
  for (uint32_t read = 0; read < plan.reads.size(); ++read) {
    const uint32_t position = plan.reads[read];
    const format::Location at = index.location(position);
    const bool follows = read > 0 && position > plan.reads[read - 1] &&
                         position < index.shard_starts()[chunks.back().shard + 1] &&
                         at.offset - previous_end <= std::max(kMaxGapBytes, shared_gap_bytes);
    const bool waits_long = !plan.waits_long.empty() && plan.waits_long[read];
    if (follows && waits_long == chunks.back().waits_long &&
        at.offset + at.bytes - chunks.back().file_begin <= kChunkBytes) {
      chunks.back().has_gaps |= at.offset != previous_end;
    } else {
      if (!follows || turns.back().bytes + kChunkBytes > kMaxTurnBytes) turns.push_back({chunks.size()});
      Chunk& chunk = chunks.emplace_back();
      chunk.shard = index.ShardOf(position);
      chunk.first_read = read;
      chunk.waits_long = waits_long;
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
  if (shared_gap_bytes > 0) ShareTurns(*this);
}

}  // namespace seekless::reader
