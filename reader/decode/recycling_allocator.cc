#include "reader/decode/recycling_allocator.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <vector>

#include "system/mutex.h"

namespace seekless::reader {
namespace {

class RecyclingAllocator final : public BatchAllocator, public std::enable_shared_from_this<RecyclingAllocator> {
 public:
  explicit RecyclingAllocator(size_t max_spares) : max_spares_(max_spares) { spares_.reserve(max_spares + 1); }
  ~RecyclingAllocator() override {
    for (const Buffer& buffer : spares_) std::free(buffer.data);
  }

  std::shared_ptr<std::byte> Allocate(size_t bytes) override {
    const Buffer buffer = Take(bytes);
    return {buffer.data, [owner = weak_from_this(), buffer](std::byte*) {
              const auto self = owner.lock();
              // In a forked child, the mutex may be held by a thread that is not there.
              self && self->process_ == getpid() ? self->Return(buffer) : std::free(buffer.data);
            }};
  }

 private:
  static constexpr size_t kHugePageBytes = 2 << 20;

  struct Buffer {
    std::byte* data;
    size_t bytes;
  };

  Buffer Take(size_t bytes) {
    if (process_ == getpid()) {
      const system::MutexLock lock(mutex_);
      // The batches of different buckets are of nearly the same size, and share their buffers.
      const auto fit = std::ranges::find_if(
          spares_, [&](const Buffer& spare) { return spare.bytes >= bytes && spare.bytes - bytes <= bytes / 4; });
      if (fit != spares_.end()) {
        const Buffer buffer = *fit;
        spares_.erase(fit);
        return buffer;
      }
    }
    void* data = nullptr;
    const bool large = bytes >= 2 * kHugePageBytes;
    if (posix_memalign(&data, large ? kHugePageBytes : 64, bytes) != 0) throw std::bad_alloc();
    if (large) madvise(data, bytes, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(data), bytes};
  }

  // Frees the oldest spare first, so that buffers of a size that is no longer used drain away.
  void Return(const Buffer& buffer) {
    const system::MutexLock lock(mutex_);
    spares_.push_back(buffer);
    if (spares_.size() <= max_spares_) return;
    std::free(spares_.front().data);
    spares_.erase(spares_.begin());
  }

  const size_t max_spares_;
  const pid_t process_ = getpid();
  system::Mutex mutex_;
  std::vector<Buffer> spares_ SEEKLESS_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<BatchAllocator> MakeRecyclingAllocator(size_t max_spares) {
  return std::make_shared<RecyclingAllocator>(max_spares);
}

}  // namespace seekless::reader
