#include "reader/io/lanes.h"

#include <chrono>
#include <optional>
#include <utility>

#include "reader/io/device.h"
#include "reader/io/disk_queue.h"
#include "reader/io/page_cache.h"

namespace seekless::reader {
namespace {

constexpr int kParallelReads = 8;
constexpr double kBeyondHardDiskBytesPerSecond = 700e6;  // more than SATA carries, even from a drive's cache
constexpr double kTellingTurnBytes = 16 << 20;
constexpr uint64_t kMaxGapBytesWithoutSeeks = 64 << 10;

}  // namespace

Lanes::Lanes(const format::Index& index, uint32_t cached_end, int copy_threads, Host host)
    : index_(index),
      host_(std::move(host)),
      files_(index),
      cached_records_(index, files_),
      cached_end_(cached_end),
      lane_by_shard_(index.manifest().shards.size()) {
  memory_.max_threads = copy_threads;
}

Route Lanes::RouteOf(const Schedule& schedule, const Chunk& chunk, bool& sought) {
  const uint32_t last = schedule.plan.reads[chunk.end_read - 1];
  if (last >= cached_end_) return Route::kUncached;
  if (sought) return Route::kCaching;
  // The gaps are not cached, so where there are any, one record stands for all.
  const uint64_t begin = chunk.has_gaps ? index_.location(last).offset : chunk.file_begin;
  try {
    const Residency residency = ResidencyOf(*files_.Get(chunk.shard, true), begin, chunk.file_end);
    if (residency == Residency::kWhole) return Route::kResident;
    sought = residency == Residency::kNotWholeAndSought;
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
    lane->max_threads = kParallelReads;
    if (seeks) {
      lane->seeks = true;
      lane->meeting_points = MeetingPoints(device, index_.ShardPath(shard));
    }
    return *lane;
  } catch (const IoError&) {
    return memory_;  // any thread can report it
  }
}

void Lanes::Submit(const std::shared_ptr<Schedule>& schedule, const Turn& turn) {
  Job whole_turn{schedule};
  bool sought = false;
  for (size_t i = turn.first_chunk; i < turn.end_chunk; ++i) {
    Chunk& chunk = schedule->chunks[i];
    const Route route = RouteOf(*schedule, chunk, sought);
    if (route == Route::kResident && cached_records_.Adopt(*schedule, chunk)) {
      host_.on_read(chunk);
      continue;
    }
    Lane& lane = route == Route::kResident ? memory_ : LaneOf(chunk.shard);
    if (!lane.seeks) {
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
  if (lane.threads < (lane.seeks ? 1 : lane.max_threads)) {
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
  if (lane.seeks) queue.emplace(lane.meeting_points);
  ChunkReader reader(index_, files_, queue ? kMaxGapBytes : kMaxGapBytesWithoutSeeks, host_.cancelled);
  while (true) {
    std::unique_lock lock(mutex_);
    lane.changed.wait(lock, [&] { return host_.cancelled || !lane.jobs.empty(); });
    if (host_.cancelled) return;
    const Job job = std::move(lane.jobs.front());
    lane.jobs.pop_front();
    lock.unlock();

    if (!lane.seeks) {
      Run(job, reader);
      continue;
    }
    queue->Enter(host_.cancelled);
    const auto start = std::chrono::steady_clock::now();
    Run(job, reader);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    queue->Leave();

    // An SSD that others kept busy may have passed for a hard disk.
    double bytes = 0;
    for (const auto& [chunk, route] : job.chunks) {
      if (route == Route::kUncached && !chunk->error) bytes += static_cast<double>(chunk->record_bytes);
    }
    if (bytes > kTellingTurnBytes && bytes > elapsed.count() * kBeyondHardDiskBytesPerSecond) lane.seeks = false;
  }
}

void Lanes::Run(const Job& job, ChunkReader& reader) {
  for (const auto& [chunk, route] : job.chunks) {
    if (!host_.cancelled) reader.Read(*job.schedule, *chunk, route);
    if (!host_.cancelled) host_.on_read(*chunk);
  }
}

}  // namespace seekless::reader
