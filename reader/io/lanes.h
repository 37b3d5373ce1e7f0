#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "reader/io/cached_records.h"
#include "reader/io/chunk_reader.h"
#include "reader/io/schedule.h"
#include "reader/io/shard_files.h"

namespace seekless::reader {

// Sends each chunk to the threads of its device: one thread that takes turns for a hard disk, and several for an SSD,
// a file server or the page cache.
class Lanes {
 public:
  struct Host {
    std::function<void(std::function<void()>)> start_thread;
    std::function<void(Chunk&)> on_read;
    const std::atomic<bool>& cancelled;
  };

  Lanes(const format::Index& index, uint32_t cached_end, int copy_threads, Host host);

  // Queues a turn whose chunks have their memory. Call it from one thread.
  void Submit(const std::shared_ptr<Schedule>& schedule, const Turn& turn);
  // Lets the threads see that the host has cancelled.
  void Wake();
  // Gives back the descriptors. A later read opens its file again.
  void CloseFiles() { files_.ForgetAll(); }

  const CachedRecords& cached_records() const { return cached_records_; }

 private:
  struct Job {
    std::shared_ptr<Schedule> schedule;
    std::vector<std::pair<Chunk*, Route>> chunks;
  };

  struct Lane {
    int max_threads = 1;  // unless it seeks
    std::atomic<bool> seeks = false;
    std::vector<Path> meeting_points;
    int threads = 0;
    std::deque<Job> jobs;
    std::condition_variable changed;
  };

  // Asking the cache may cost a seek out of turn. `sought` notes that, so that it happens once in a turn at most.
  Route RouteOf(const Schedule& schedule, const Chunk& chunk, bool& sought);
  Lane& LaneOf(uint32_t shard);
  void Push(Lane& lane, Job job);
  void Serve(Lane& lane);
  void Run(const Job& job, ChunkReader& reader);

  const format::Index& index_;
  Host host_;
  ShardFiles files_;
  CachedRecords cached_records_;
  uint32_t cached_end_;
  std::vector<Lane*> lane_by_shard_;
  std::mutex mutex_;
  std::map<std::string, Lane> devices_;
  Lane memory_;
};

}  // namespace seekless::reader
