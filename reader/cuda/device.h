// Keeps memory out of the pools for as long as queued work may touch it.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "reader/cuda/buffer_pool.h"
#include "reader/cuda/runtime.h"
#include "system/mutex.h"

namespace seekless::cuda::internal {

// Buffers, and the event after which they are free.
struct Hold {
  std::vector<std::shared_ptr<std::byte>> buffers;
  std::unique_ptr<Event> event;
};

// What an Uploader shares with its batches. Thread-safe.
class Device {
 public:
  // A batch makes two holds, one for its copy and one for its use, so the host runs about four batches ahead at most.
  static constexpr size_t kMaxHolds = 8;

  explicit Device(const std::shared_ptr<Runtime>& runtime);
  // Waits for all holds.
  ~Device();

  Runtime& runtime() const { return *runtime_; }
  const std::shared_ptr<BufferPool>& pinned_pool() const { return pinned_pool_; }
  BufferPool& device_pool() const { return *device_pool_; }

  // Takes the one element of `hold`, and keeps its buffers until the work now on `stream` has run.
  void HoldBehind(Stream stream, std::list<Hold>& hold) noexcept;
  // Releases the holds whose work has run, and waits for the oldest while more than `limit` remain.
  void ReleaseDownTo(size_t limit);

 private:
  const std::shared_ptr<Runtime> runtime_;
  const std::shared_ptr<BufferPool> pinned_pool_;
  const std::shared_ptr<BufferPool> device_pool_;
  system::Mutex mutex_;
  std::list<Hold> holds_ SEEKLESS_GUARDED_BY(mutex_);      // the oldest first
  std::list<Hold> unguarded_ SEEKLESS_GUARDED_BY(mutex_);  // no event could be recorded, so they are never reused
};

// Buffers for work on one stream. However its scope ends, they are released only behind that work.
class Lease {
 public:
  Lease(std::shared_ptr<Device> device, Stream stream) : device_(std::move(device)), stream_(stream) {}
  Lease(const Lease&) = delete;
  ~Lease() { device_->HoldBehind(stream_, hold_); }

  std::byte* Add(std::shared_ptr<std::byte> buffer) {
    return hold_.front().buffers.emplace_back(std::move(buffer)).get();
  }

  // `stream` must already wait for the work on the old one.
  void MoveTo(Stream stream) {
    device_->runtime().Record(stream);  // fails for another device's stream here, and not unseen in the destructor
    stream_ = stream;
  }

 private:
  std::shared_ptr<Device> device_;
  Stream stream_;
  std::list<Hold> hold_ = std::list<Hold>(1);  // a node made in advance, so that the destructor allocates none
};

}  // namespace seekless::cuda::internal
