#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "reader/io/cached_records.h"
#include "reader/io/chunk_reader.h"
#include "reader/io/load.h"
#include "reader/io/shard_files.h"
#include "system/mutex.h"

namespace seekless::reader {

// Hands each chunk to a thread that reads it. There is a queue for each medium, served as the volume says that medium
// likes to be read, one for the chunks that the page cache holds, and one for those in a cache folder.
class ReadQueues {
 public:
  struct Host {
    std::function<void(std::function<void()>)> start_thread;
    std::function<void(Load)> on_read;
    const std::atomic<bool>& cancelled;
  };

  ReadQueues(const format::Index& index, uint32_t cached_end, int copy_threads, Host host);

  // Queues the loads of a turn, each of which comes back through `on_read`. Call it from one thread.
  void Submit(std::vector<Load> turn);
  // Once a shared chunk has been delivered, the other ranks have read it too. So it leaves the page cache, unless it is
  // to stay there. Thread-safe.
  void Finish(const Load& load);
  // Lets the threads see that the host has cancelled.
  void Wake();
  // A later read opens its file again.
  void CloseFiles() { files_.ForgetAll(); }

  const CachedRecords& cached_records() const { return cached_records_; }

 private:
  using Job = std::vector<Load>;  // what one thread reads in one go

  struct Queue {
    explicit Queue(system::Medium& served) : medium(served) {}

    system::Medium& medium;
    int threads = 0;  // belongs to the thread that submits
    system::Mutex mutex;
    std::deque<Job> jobs SEEKLESS_GUARDED_BY(mutex);
    system::ConditionVariable changed;
  };

  // Asking the cache may cost a seek out of turn. `sought` notes that, so that it happens once in a turn at most.
  Route RouteOf(const Load& load, bool& sought);
  Queue& QueueOf(uint32_t shard);
  void Push(Queue& queue, Job job);
  void Serve(Queue& queue);
  // Returns the bytes of the records that it read past the cache.
  uint64_t Run(Job& job, ChunkReader& reader);

  const format::Index& index_;
  Host host_;
  ShardFiles files_;
  CachedRecords cached_records_;
  uint32_t cached_end_;
  std::vector<Queue*> queue_by_shard_;
  system::Mutex mutex_;
  std::map<const system::Medium*, Queue> queues_ SEEKLESS_GUARDED_BY(mutex_);
  system::Medium memory_;
  Queue resident_{memory_};
  system::Medium cache_dir_;
  Queue in_cache_dir_{cache_dir_};
};

}  // namespace seekless::reader
