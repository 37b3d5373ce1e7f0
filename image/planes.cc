#include "image/planes.h"

#include <sys/mman.h>

namespace seekless::image {

void PlaneBuffer::Grow(size_t bytes) {
  bytes_ = std::vector<uint8_t>();  // freed first, and not copied
  bytes_.reserve(bytes);
  // A very large image gets fresh memory each time, and faulting that in by small pages can take longer than decoding.
  constexpr size_t kHugePageBytes = 2 << 20;
  if (bytes >= 8 * kHugePageBytes) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(bytes_.data()) % kHugePageBytes;
    madvise(bytes_.data() + skipped, (bytes - skipped) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
  bytes_.resize(bytes);
}

}  // namespace seekless::image
