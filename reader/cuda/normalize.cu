#include "reader/cuda/normalize.h"

namespace seekless::cuda::internal {
namespace {

__global__ void Normalize(const NormalizeJob job) {
  // Arguments live in constant memory, which serves a warp one address at a time. Shared memory serves many.
  __shared__ uint32_t table[kTableEntries];
  for (uint32_t entry = threadIdx.x; entry < kTableEntries; entry += kThreadsPerBlock) table[entry] = job.table[entry];
  __syncthreads();
  NormalizeShare(job, table, {gridDim.x, gridDim.y}, blockIdx.y, blockIdx.x, threadIdx.x);
}

}  // namespace

const void* NormalizeKernel() { return reinterpret_cast<const void*>(&Normalize); }

}  // namespace seekless::cuda::internal
