#include <algorithm>
#include <cstdlib>
#include <new>

#include "reader/decode/sample_memory.h"
#include "tests/transform/fixtures.h"

// A sanitizer has an operator new of its own.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SEEKLESS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SEEKLESS_SANITIZED
#endif
#endif

#ifndef SEEKLESS_SANITIZED

static size_t allocations_so_far = 0;
static size_t largest_allocation = 0;
static size_t bytes_so_far = 0;

void* operator new(size_t bytes) {
  ++allocations_so_far;
  largest_allocation = std::max(largest_allocation, bytes);
  bytes_so_far += bytes;
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace seekless::testing {
namespace {

TEST(TransformPipeline, AllocatesNothingOnceTheWorkspaceHasGrown) {
  const Transform view = EveryLevelStep({40, 30});
  const image::Pipeline pipeline({T::Views({view, view}), EveryValueStep()}, {});
  const NoiseImage source({200, 150});
  const std::vector<Shape> shapes = pipeline.Shapes(source.encoded().size);
  std::vector<std::byte> output(shapes[0].elements() * sizeof(float));
  const image::Pipeline::Placer place = [&](size_t, const Shape&) { return output.data(); };
  image::Pipeline::Workspace workspace;
  const auto allocations_in_a_pass = [&] {
    const size_t before = allocations_so_far;
    for (uint64_t id = 0; id < 200; ++id) pipeline.Run(source.encoded(), {.id = id}, place, workspace);
    return allocations_so_far - before;
  };
  EXPECT_GT(allocations_in_a_pass(), 0u);
  EXPECT_EQ(allocations_in_a_pass(), 0u);
}

TEST(TransformPipeline, KeepsRoomForAHugeImageOnlyWhileOthersAreLargeToo) {
  const image::Pipeline pipeline({T::Resize(Size{8, 8})}, {});
  const NoiseImage huge({3000, 2700});
  const NoiseImage small({20, 20});
  const Shape shape{3, 8, 8};
  std::vector<std::byte> output(shape.elements());
  reader::DecodeScratch scratch;
  system::ByteBudget budget(0);
  const std::atomic<bool> stopping = false;
  std::chrono::nanoseconds waited{};
  const auto allocates_for_pixels = [&](const NoiseImage& source) {
    reader::SampleMemory memory(scratch, budget, stopping, waited);
    largest_allocation = 0;
    pipeline.Run(
        source.encoded(), {}, [&](size_t, const Shape&) { return output.data(); }, scratch.workspace,
        [&](uint64_t bytes) { memory.Claim(bytes); });
    return largest_allocation > 8'000'000;
  };
  EXPECT_TRUE(allocates_for_pixels(huge));
  EXPECT_FALSE(allocates_for_pixels(huge));
  EXPECT_FALSE(allocates_for_pixels(small));
  EXPECT_TRUE(allocates_for_pixels(huge));
}

TEST(TransformPipeline, ClaimsMemoryBeforeItTakesIt) {
  constexpr size_t kUncountedBytes = 1 << 20;  // tables and rows
  const Transform resize = T::Resize(Size{8, 8});
  const Transform jitter = T::ColorJitter({.brightness = {{0.5, 1.5}}});
  std::vector<std::byte> output(3 * 8 * 8);
  for (const Codec codec : {Codec::kJpeg, Codec::kPng}) {
    const NoiseImage source({1500, 1000}, codec);
    image::EncodedImage turned = source.encoded();
    turned.orientation = 6;
    turned.size = {1000, 1500};
    for (const image::EncodedImage& image : {source.encoded(), turned}) {
      for (const Steps& steps :
           {Steps{resize}, Steps{T::RandomResizedCrop({8, 8})}, Steps{jitter, T::RandomVerticalFlip(1), resize},
            Steps{T::Views({resize, T::Compose({jitter, resize})})}}) {
        const image::Pipeline pipeline(steps, {});
        image::Pipeline::Workspace workspace;
        const size_t before = bytes_so_far;
        size_t claimed = 0;
        const auto claim = [&](uint64_t bytes) {
          EXPECT_LE(bytes_so_far - before, claimed + kUncountedBytes);
          claimed += bytes;
        };
        pipeline.Run(
            image, {}, [&](size_t, const Shape&) { return output.data(); }, workspace, claim);
        EXPECT_LE(bytes_so_far - before, claimed + kUncountedBytes);
        // A PNG is decoded in strips, but its claim covers the whole picture, in case that fails.
        const size_t spare = codec == Codec::kPng ? 3 * 1500 * 1000 : 0;
        EXPECT_LE(claimed, bytes_so_far - before + spare + kUncountedBytes);
      }
    }
  }
}

}  // namespace
}  // namespace seekless::testing

#endif
