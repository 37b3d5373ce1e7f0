#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <utility>

#include "reader/cuda/runtime.h"
#include "seekless/batch.h"
#include "system/mutex.h"

namespace seekless::cuda::internal {

// Recycles pinned or device memory, which is slow to allocate and stalls the whole device when it is freed.
// Thread-safe. Make it with std::make_shared: its buffers keep it alive.
class BufferPool final : public BatchAllocator, public std::enable_shared_from_this<BufferPool> {
 public:
  // A buffer that has served none of this many requests is of a size that has gone out of use, and is freed.
  static constexpr uint64_t kIdleRequests = 1024;

  BufferPool(std::shared_ptr<Runtime> runtime, Memory kind) : runtime_(std::move(runtime)), kind_(kind) {}
  ~BufferPool() override;

  std::shared_ptr<std::byte> Allocate(size_t bytes) override;

 private:
  struct Buffer {
    std::byte* data = nullptr;
    size_t bytes = 0;
    uint64_t returned_at = 0;  // the value of requests_
  };
  using Buffers = std::list<Buffer>;

  Buffers::iterator Lend(size_t bytes);
  void TakeBack(Buffers::iterator buffer) noexcept;

  const std::shared_ptr<Runtime> runtime_;
  const Memory kind_;
  system::Mutex mutex_;
  uint64_t requests_ SEEKLESS_GUARDED_BY(mutex_) = 0;
  Buffers idle_ SEEKLESS_GUARDED_BY(mutex_);  // the most recently returned first
  Buffers lent_ SEEKLESS_GUARDED_BY(mutex_);
};

}  // namespace seekless::cuda::internal
