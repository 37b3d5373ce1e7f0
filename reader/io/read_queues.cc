#include "reader/io/read_queues.h"

#include <utility>

#include "seekless/internal/interruption.h"
#include "system/read_tally.h"

namespace seekless::reader {

ReadQueues::ReadQueues(const format::Index& index, uint32_t cached_end, int copy_threads, Host host)
    : index_(index),
      host_(std::move(host)),
      files_(index),
      cached_records_(index, files_),
      cached_end_(cached_end),
      queue_by_shard_(index.manifest().shards.size()),
      memory_({.parallel_reads = copy_threads}) {}

Route ReadQueues::RouteOf(const Load& load, bool& sought) {
  const Chunk& chunk = *load.chunk;
  const uint32_t last = load.schedule->plan.reads[chunk.end_read - 1];
  const bool is_shared = chunk.shared_end > 0;
  if (last >= cached_end_ && !is_shared) return Route::kUncached;
  if (sought) return Route::kCaching;
  // The gaps are not cached, so where there are any, one record stands for all.
  const uint64_t begin = chunk.has_gaps && !is_shared ? index_.location(last).offset : chunk.file_begin;
  try {
    const auto file = files_.Get(chunk.shard, system::Caching::kKeep);
    const system::Residency residency = file->cache().ResidencyOf(begin, chunk.file_end);
    if (residency == system::Residency::kWhole) return Route::kResident;
    sought = residency == system::Residency::kNotWholeAndSought;
  } catch (const IoError&) {
    // The read will meet it again, and retry or report it.
  }
  return Route::kCaching;
}

void ReadQueues::Finish(const Load& load) {
  const Chunk& chunk = *load.chunk;
  if (chunk.shared_end == 0 || load.schedule->plan.reads[chunk.end_read - 1] < cached_end_) return;
  try {
    const auto file = files_.Get(chunk.shard, system::Caching::kKeep);
    file->cache().Drop(chunk.shared_begin, chunk.file_end - chunk.shared_begin);
  } catch (const IoError&) {
    // The kernel will evict it when it needs the room.
  }
}

ReadQueues::Queue& ReadQueues::QueueOf(uint32_t shard) {
  Queue*& queue = queue_by_shard_[shard];
  if (queue != nullptr) return *queue;
  try {
    system::Medium& medium = files_.MediumOf(shard);
    const system::MutexLock lock(mutex_);
    queue = &queues_.try_emplace(&medium, medium).first->second;
    return *queue;
  } catch (const IoError&) {
    return resident_;  // the read will meet the error again, on whichever thread
  }
}

void ReadQueues::Submit(std::vector<Load> turn) {
  Job whole_turn;
  bool sought = false;
  for (Load& load : turn) {
    load.route = RouteOf(load, sought);
    if (load.route == Route::kResident && cached_records_.Adopt(load)) {
      host_.on_read(std::move(load));
      continue;
    }
    const Chunk& chunk = *load.chunk;
    Queue& queue = load.route == Route::kResident                                       ? resident_
                   : files_.IsInCacheDir(chunk.shard, chunk.file_begin, chunk.file_end) ? in_cache_dir_
                                                                                        : QueueOf(chunk.shard);
    if (!queue.medium.style().in_turns) {
      Push(queue, {std::move(load)});
    } else {
      // The disk would stand still while its one thread took these page faults.
      system::Populate({load.memory, load.chunk->MemoryBytes()});
      whole_turn.push_back(std::move(load));
    }
  }
  if (whole_turn.empty()) return;
  Queue& disk = QueueOf(whole_turn.front().chunk->shard);
  Push(disk, std::move(whole_turn));
}

void ReadQueues::Push(Queue& queue, Job job) {
  {
    const system::MutexLock lock(queue.mutex);
    queue.jobs.push_back(std::move(job));
  }
  queue.changed.NotifyOne();
  if (queue.threads < queue.medium.style().parallel_reads) {
    ++queue.threads;
    host_.start_thread([this, &queue] { Serve(queue); });
  }
}

void ReadQueues::Wake() {
  const auto wake = [](Queue& queue) {
    const system::MutexLock lock(queue.mutex);
    queue.changed.NotifyAll();
  };
  wake(resident_);
  wake(in_cache_dir_);
  const system::MutexLock lock(mutex_);
  for (auto& [medium, queue] : queues_) wake(queue);
}

void ReadQueues::Serve(Queue& queue) {
  ChunkReader reader(index_, files_, queue.medium.style(), host_.cancelled);
  const internal::Interruption interruption([this] {
    if (host_.cancelled) throw Cancelled{};
  });
  while (true) {
    system::MutexLock lock(queue.mutex);
    while (!host_.cancelled && queue.jobs.empty()) queue.changed.Wait(queue.mutex);
    if (host_.cancelled) return;
    Job job = std::move(queue.jobs.front());
    queue.jobs.pop_front();
    lock.Unlock();

    if (queue.medium.style().in_turns) {
      queue.medium.TakeTurn(host_.cancelled, [&] { return Run(job, reader); });
    } else {
      Run(job, reader);
    }
  }
}

uint64_t ReadQueues::Run(Job& job, ChunkReader& reader) {
  uint64_t uncached_bytes = 0;
  for (Load& load : job) {
    if (!host_.cancelled) reader.Read(load);
    // Another rank may have brought the chunk into the cache folder since it was queued.
    const bool was_on_medium = system::ReadTally::OfThisThread().cache_dir_bytes == 0;
    if (load.route == Route::kUncached && !load.error && was_on_medium) uncached_bytes += load.chunk->record_bytes;
    if (!host_.cancelled) host_.on_read(std::move(load));
  }
  return uncached_bytes;
}

}  // namespace seekless::reader
