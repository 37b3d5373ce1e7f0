// The normalising kernel's work, written once for the device and for tests on the host. nvcc reads this as C++17.
//
// A byte has 256 values, so the host works out every result and the kernel only looks them up. That makes its output
// the same as the decode pool's, bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define SEEKLESS_HOST_DEVICE __host__ __device__
#else
#define SEEKLESS_HOST_DEVICE
#endif

namespace seekless::cuda::internal {

inline constexpr uint32_t kByteValues = 256;
inline constexpr uint32_t kMaxChannels = 3;
inline constexpr uint32_t kTableEntries = kMaxChannels * kByteValues;
inline constexpr uint32_t kThreadsPerBlock = 256;

struct NormalizeJob {
  const uint8_t* input;
  void* output;
  size_t images;
  uint32_t elements_per_image;
  uint32_t channels;
  uint32_t channel_stride;        // elements from one channel to the next: 1 with channels last, else a plane
  uint32_t output_bytes;          // of an element: 2 or 4
  uint32_t table[kTableEntries];  // [channel][byte]: the bits of the result
};
static_assert(sizeof(NormalizeJob) <= 4096, "the limit on a kernel's arguments");

struct NormalizeGrid {
  uint32_t blocks_per_image;
  uint32_t images;
};

inline NormalizeGrid GridFor(const NormalizeJob& job) {
  constexpr uint32_t kElementsPerBlock = 32 * kThreadsPerBlock;  // enough to repay the block's copy of the table
  constexpr size_t kMaxGridHeight = 65535;
  return {(job.elements_per_image - 1) / kElementsPerBlock + 1,
          static_cast<uint32_t>(job.images < kMaxGridHeight ? job.images : kMaxGridHeight)};
}

// One thread's share. Neighbouring threads take neighbouring elements, so that their accesses coalesce.
SEEKLESS_HOST_DEVICE inline void NormalizeShare(const NormalizeJob& job, const uint32_t* table, NormalizeGrid grid,
                                                uint32_t first_image, uint32_t block, uint32_t thread) {
  const uint32_t step = grid.blocks_per_image * kThreadsPerBlock;
  for (size_t image = first_image; image < job.images; image += grid.images) {
    for (uint32_t element = block * kThreadsPerBlock + thread; element < job.elements_per_image; element += step) {
      const size_t at = image * job.elements_per_image + element;
      const uint32_t channel = element / job.channel_stride % job.channels;
      const uint32_t bits = table[channel * kByteValues + job.input[at]];
      if (job.output_bytes == sizeof(uint32_t)) {
        static_cast<uint32_t*>(job.output)[at] = bits;
      } else {
        static_cast<uint16_t*>(job.output)[at] = static_cast<uint16_t>(bits);
      }
    }
  }
}

// For cudaLaunchKernel. It takes a NormalizeJob, and runs on GridFor(job).
const void* NormalizeKernel();

}  // namespace seekless::cuda::internal
