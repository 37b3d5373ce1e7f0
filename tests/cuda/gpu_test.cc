// The uploader on a real device. scripts/test-gpu runs these.
#include <gtest/gtest.h>

#ifndef SEEKLESS_HAS_CUDA

TEST(GpuTest, NeedsTheToolkit) { GTEST_SKIP() << "built without the CUDA Toolkit"; }

#else

#include <cuda_runtime_api.h>

#include <chrono>
#include <thread>

#include "seekless/cuda.h"
#include "tests/cuda/reference.h"

namespace seekless::testing {
namespace {

class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cuda::DeviceCount() == 0) GTEST_SKIP() << "no CUDA device";
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess);
  }

  void TearDown() override {
    if (stream_ == nullptr) return;
    EXPECT_EQ(cudaStreamDestroy(stream_), cudaSuccess);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }

  cudaStream_t stream_ = nullptr;
};

std::vector<std::byte> Download(const cuda::DeviceImages& images, cudaStream_t stream) {
  std::vector<std::byte> bytes(images.bytes());
  EXPECT_EQ(cudaMemcpyAsync(bytes.data(), images.data, bytes.size(), cudaMemcpyDeviceToHost, stream), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  return bytes;
}

TEST_F(GpuTest, ThePoolIsPinned) {
  const std::shared_ptr<std::byte> buffer = cuda::Uploader().allocator()->Allocate(1 << 20);
  cudaPointerAttributes attributes{};
  ASSERT_EQ(cudaPointerGetAttributes(&attributes, buffer.get()), cudaSuccess);
  EXPECT_EQ(attributes.type, cudaMemoryTypeHost);
}

TEST_F(GpuTest, NormalizesEveryTypeAndLayout) {
  cuda::Uploader uploader;
  for (const DataType dtype : {DataType::kFloat32, DataType::kFloat16, DataType::kBfloat16}) {
    for (const bool channels_last : {false, true}) {
      for (const Shape shape : {Shape{3, 224, 224}, Shape{1, 9, 31}}) {
        const Images images = RandomImages(*uploader.allocator(), 5, shape, 1, channels_last);
        const Normalization rule = ImageNetNormalization(dtype);
        const cuda::DeviceBatch batch = uploader.Upload({&images, 1}, std::vector<int64_t>(5), {&rule, 1}).On(stream_);
        EXPECT_TRUE(IsNormalized(Download(batch.images(), stream_).data(), images, rule));
      }
    }
  }
}

TEST_F(GpuTest, ASlowTrainerSeesEveryBatchThoughAllAreDroppedAtOnce) {
  constexpr uint32_t kBatches = 40;
  constexpr size_t kImages = 16;
  constexpr Shape kShape = {3, 128, 128};
  const size_t bytes = kImages * kShape.elements();
  cuda::Uploader uploader;
  const std::shared_ptr<std::byte> seen = uploader.allocator()->Allocate(kBatches * bytes);
  const std::shared_ptr<std::byte> seen_labels = uploader.allocator()->Allocate(kBatches * sizeof(int64_t));
  auto* last_labels = reinterpret_cast<int64_t*>(seen_labels.get());
  const auto dawdle = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };

  for (uint32_t seed = 0; seed < kBatches; ++seed) {
    const Images images = RandomImages(*uploader.allocator(), kImages, kShape, seed);
    const cuda::DeviceBatch batch = uploader.Upload({&images, 1}, std::vector<int64_t>(kImages, seed)).On(stream_);
    ASSERT_EQ(cudaLaunchHostFunc(stream_, dawdle, nullptr), cudaSuccess);
    ASSERT_EQ(cudaMemcpyAsync(seen.get() + seed * bytes, batch.images().data, bytes, cudaMemcpyDeviceToHost, stream_),
              cudaSuccess);
    ASSERT_EQ(cudaMemcpyAsync(last_labels + seed, batch.labels() + kImages - 1, sizeof(int64_t), cudaMemcpyDeviceToHost,
                              stream_),
              cudaSuccess);
  }
  ASSERT_EQ(cudaStreamSynchronize(stream_), cudaSuccess);
  for (uint32_t seed = 0; seed < kBatches; ++seed) {
    EXPECT_EQ(std::memcmp(seen.get() + seed * bytes, RandomLevels(bytes, seed).data(), bytes), 0) << "batch " << seed;
    EXPECT_EQ(last_labels[seed], seed);
  }
}

TEST_F(GpuTest, UploadsToAnotherDeviceAndLeavesTheCurrentOne) {
  if (cuda::DeviceCount() < 2) GTEST_SKIP() << "only one CUDA device";
  cuda::Uploader uploader(1);
  const Images images = RandomImages(*uploader.allocator(), 2, {3, 8, 8}, 9);
  const cuda::DeviceBatch batch = uploader.Upload({&images, 1}, std::vector<int64_t>(2)).On(nullptr);
  int current = -1;
  ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(Download(batch.images(), nullptr), RandomLevels(images.bytes(), 9));
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
}

}  // namespace
}  // namespace seekless::testing

#endif
