#include "reader/cuda/buffer_pool.h"

#include <algorithm>

namespace seekless::cuda::internal {

BufferPool::~BufferPool() {
  for (const Buffer& buffer : idle_) runtime_->Free(kind_, buffer.data);
}

std::shared_ptr<std::byte> BufferPool::Allocate(size_t bytes) {
  const auto buffer = Lend(std::max<size_t>(bytes, 1));
  return {buffer->data, [pool = shared_from_this(), buffer](std::byte*) { pool->TakeBack(buffer); }};
}

BufferPool::Buffers::iterator BufferPool::Lend(size_t bytes) {
  const system::MutexLock lock(mutex_);
  ++requests_;
  for (; !idle_.empty() && requests_ - idle_.back().returned_at > kIdleRequests; idle_.pop_back()) {
    runtime_->Free(kind_, idle_.back().data);
  }

  // Labels and small views must not take the buffers of large ones.
  const auto fits = [&](const Buffer& buffer) { return buffer.bytes >= bytes && buffer.bytes / 2 <= bytes; };
  if (const auto found = std::find_if(idle_.begin(), idle_.end(), fits); found != idle_.end()) {
    lent_.splice(lent_.begin(), idle_, found);
  } else {
    Buffers fresh(1);
    fresh.front() = {.data = runtime_->Allocate(kind_, bytes), .bytes = bytes};
    lent_.splice(lent_.begin(), fresh);
  }
  return lent_.begin();
}

void BufferPool::TakeBack(Buffers::iterator buffer) noexcept {
  const system::MutexLock lock(mutex_);
  buffer->returned_at = requests_;
  idle_.splice(idle_.begin(), lent_, buffer);
}

}  // namespace seekless::cuda::internal
