#include "system/aligned_buffer.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <utility>

#include "seekless/error.h"
#include "seekless/internal/wording.h"

namespace seekless::system {

AlignedBuffer::AlignedBuffer(size_t bytes) {
  if (bytes == 0) return;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw IoError(fmt::format("out of memory for a buffer of {} bytes. Lower window_bytes, or {} when packing", bytes,
                              internal::Option("memory_bytes")),
                  ENOMEM);
  madvise(memory, bytes, MADV_DONTFORK);
  madvise(memory, bytes, MADV_HUGEPAGE);  // lets the kernel build larger requests
  bytes_ = {static_cast<uint8_t*>(memory), bytes};
}

AlignedBuffer::AlignedBuffer(AlignedBuffer&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

AlignedBuffer& AlignedBuffer::operator=(AlignedBuffer&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

AlignedBuffer::~AlignedBuffer() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void Populate(std::span<uint8_t> memory) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack
  madvise(memory.data(), memory.size(), kPopulateWrite);
}

}  // namespace seekless::system
