// A program of its own, because it replaces the global allocator.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "seekless/reader.h"
#include "tests/support/files.h"
#include "tests/support/packs.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SEEKLESS_SANITIZED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SEEKLESS_SANITIZED
#endif

namespace {
std::atomic<size_t> allocations = 0;
}

#ifndef SEEKLESS_SANITIZED
// operator new ends up here too.
extern "C" void* __libc_malloc(size_t bytes);
extern "C" void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
#endif

namespace seekless::testing {
namespace {

TEST(Allocation, NoneForEachSampleInTheSteadyState) {
#ifdef SEEKLESS_SANITIZED
  GTEST_SKIP() << "a sanitizer has replaced malloc";
#endif
  const TempDir folder;
  const Pack pack(SyntheticPack{.shard_records = {4000}}.Write(folder / "pack"));
  namespace T = transforms;
  Reader reader(pack, {.batch_size = 200,
                       .transform = {T::RandomResizedCrop({32, 32}), T::RandomHorizontalFlip(), T::ToTensor(),
                                     T::Normalize({0.5, 0.5, 0.5}, {0.2, 0.2, 0.2})},
                       .shuffle = true,
                       .threads = 2});
  for (reader.Start(); reader.Next();) {
  }
  allocations = 0;
  for (reader.Start(); reader.Next();) {
  }
  EXPECT_GT(allocations, reader.size());  // each batch and each run has a few, so the counter works
  EXPECT_LT(allocations, pack.size() / 4);
}

}  // namespace
}  // namespace seekless::testing
