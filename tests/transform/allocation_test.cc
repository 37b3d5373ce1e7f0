#include <algorithm>
#include <cstdlib>
#include <new>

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

void* operator new(size_t bytes) {
  ++allocations_so_far;
  largest_allocation = std::max(largest_allocation, bytes);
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
  std::byte* const outputs[] = {output.data(), output.data()};
  image::Pipeline::Workspace workspace;
  const auto allocations_in_a_pass = [&] {
    const size_t before = allocations_so_far;
    for (uint64_t id = 0; id < 200; ++id) pipeline.Run(source.encoded(), {.id = id}, shapes, outputs, workspace);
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
  std::byte* const data = output.data();
  image::Pipeline::Workspace workspace;
  const auto allocates_for_pixels = [&](const NoiseImage& source) {
    largest_allocation = 0;
    pipeline.Run(source.encoded(), {}, {&shape, 1}, {&data, 1}, workspace);
    return largest_allocation > 8'000'000;
  };
  EXPECT_TRUE(allocates_for_pixels(huge));
  EXPECT_FALSE(allocates_for_pixels(huge));
  EXPECT_FALSE(allocates_for_pixels(small));
  EXPECT_TRUE(allocates_for_pixels(huge));
}

}  // namespace
}  // namespace seekless::testing

#endif
