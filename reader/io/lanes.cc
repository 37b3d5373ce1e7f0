#include "reader/io/lanes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "reader/io/device.h"
#include "reader/io/disk_queue.h"

namespace seekless::reader {
namespace {

constexpr int kParallelReads = 8;
constexpr uint64_t kMaxGapBytesWithoutSeeks = 64 << 10;

}  // namespace

Lanes::Lanes(const format::Index& index, uint64_t cache_bytes, int copy_threads, Host host)
    : index_(index), host_(std::move(host)), files_(index), lane_by_shard_(index.manifest().shards.size()) {
  for (const format::ShardSummary& shard : index.manifest().shards) {
    cached_bytes_.push_back(std::min(cache_bytes, shard.bytes));
    cache_bytes -= cached_bytes_.back();
  }
  memory_.max_threads = copy_threads;
}

Route Lanes::RouteOf(const Chunk& chunk) {
  if (chunk.file_end > cached_bytes_[chunk.shard]) return Route::kUncached;
  try {
    if (IsResident(*files_.Get(chunk.shard, true), chunk.file_begin, chunk.file_end)) return Route::kResident;
  } catch (const IoError&) {
    // The read will meet it again, and retry or report it.
  }
  return Route::kCaching;
}

Lanes::Lane& Lanes::LaneOf(uint32_t shard) {
  Lane*& lane = lane_by_shard_[shard];
  if (lane != nullptr) return *lane;
  try {
    const auto file = files_.Get(shard, false);
    const Device device = DeviceOf(*file);
    const bool is_new = !devices_.contains(device.name);
    const bool seeks = is_new && Seeks(device, *file);
    const std::lock_guard lock(mutex_);
    lane = &devices_[device.name];
    if (is_new) lane->max_threads = seeks ? 1 : kParallelReads;
    if (seeks) lane->meeting_point = MeetingPoint(index_.ShardPath(shard));
    return *lane;
  } catch (const IoError&) {
    return memory_;  // any thread can report it
  }
}

void Lanes::Submit(const std::shared_ptr<Schedule>& schedule, const Turn& turn) {
  Job whole_turn{schedule};
  for (size_t i = turn.first_chunk; i < turn.end_chunk; ++i) {
    Chunk& chunk = schedule->chunks[i];
    const Route route = RouteOf(chunk);
    Lane& lane = route == Route::kResident ? memory_ : LaneOf(chunk.shard);
    if (lane.meeting_point.empty()) {
      Push(lane, {schedule, {{&chunk, route}}});
    } else {
      whole_turn.chunks.emplace_back(&chunk, route);
    }
  }
  if (whole_turn.chunks.empty()) return;
  Lane& disk = LaneOf(whole_turn.chunks.front().first->shard);
  Push(disk, std::move(whole_turn));
}

void Lanes::Push(Lane& lane, Job job) {
  {
    const std::lock_guard lock(mutex_);
    lane.jobs.push_back(std::move(job));
  }
  lane.changed.notify_one();
  if (lane.threads < lane.max_threads) {
    ++lane.threads;
    host_.start_thread([this, &lane] { Serve(lane); });
  }
}

void Lanes::Wake() {
  const std::lock_guard lock(mutex_);
  memory_.changed.notify_all();
  for (auto& device : devices_) device.second.changed.notify_all();
}

void Lanes::Serve(Lane& lane) {
  std::optional<DiskQueue> queue;
  if (!lane.meeting_point.empty()) queue.emplace(lane.meeting_point);
  ChunkReader reader(index_, files_, queue ? kMaxGapBytes : kMaxGapBytesWithoutSeeks, host_.cancelled);
  while (true) {
    std::unique_lock lock(mutex_);
    lane.changed.wait(lock, [&] { return host_.cancelled || !lane.jobs.empty(); });
    if (host_.cancelled) return;
    const Job job = std::move(lane.jobs.front());
    lane.jobs.pop_front();
    lock.unlock();

    if (queue) queue->Enter(host_.cancelled);
    for (const auto& [chunk, route] : job.chunks) {
      if (host_.cancelled) return;
      reader.Read(*job.schedule, *chunk, route);
      if (!host_.cancelled) host_.on_read(*chunk);
    }
    if (queue) queue->Leave();
  }
}

}  // namespace seekless::reader
