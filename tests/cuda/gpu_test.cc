// The uploader on a real device. scripts/test-gpu runs these.
#include <gtest/gtest.h>

#ifdef SEEKLESS_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

#include <chrono>
#include <deque>
#include <functional>
#include <thread>

#include "seekless/cuda.h"
#include "seekless/reader.h"
#include "tests/cuda/late_runtime.h"
#include "tests/cuda/reference.h"
#include "tests/support/files.h"
#include "tests/support/packs.h"

namespace seekless::testing {
namespace {

// Gives what some device memory holds once the trainer's stream has caught up.
using Fetch = std::function<std::vector<std::byte>(const void* data, size_t bytes)>;

void ExpectSameBatch(const cuda::DeviceBatch& actual, const Batch& expected, const Fetch& fetch) {
  ASSERT_EQ(actual.size(), expected.size());
  const std::span<const std::byte> labels = std::as_bytes(expected.labels());
  EXPECT_TRUE(std::ranges::equal(fetch(actual.labels(), labels.size()), labels));
  ASSERT_EQ(actual.views().size(), expected.views().size());
  for (size_t i = 0; i < expected.views().size(); ++i) {
    const cuda::DeviceImages& view = actual.views()[i];
    const Images& on_cpu = expected.views()[i];
    ASSERT_TRUE(view.shape == on_cpu.shape && view.dtype == on_cpu.dtype && view.channels_last == on_cpu.channels_last);
    EXPECT_TRUE(std::ranges::equal(fetch(view.data, view.bytes()), std::span(on_cpu.data.get(), on_cpu.bytes())))
        << "view " << i;
  }
}

// Reads two epochs with uploads running ahead, so that pinned buffers are reused while others are in flight.
void ExpectUploadsToMatchTheCpu(const Pack& pack, ReaderOptions options, cuda::Uploader& uploader, cuda::Stream stream,
                                const Fetch& fetch) {
  constexpr size_t kBatchesAhead = 2;
  Reader on_cpu(pack, options);
  options.allocator = uploader.allocator();
  options.defer_normalization = true;
  Reader for_device(pack, options);
  for (int epoch = 0; epoch < 2; ++epoch) {
    on_cpu.Start();
    for_device.Start();
    std::deque<cuda::PendingBatch> pending;
    const auto check_oldest = [&] {
      ExpectSameBatch(std::move(pending.front()).On(stream), on_cpu.Next().value(), fetch);
      pending.pop_front();
    };
    while (const std::optional<Batch> batch = for_device.Next()) {
      ASSERT_EQ(batch->images().dtype, DataType::kUint8) << "the device is left nothing to do";
      pending.push_back(uploader.Upload(*batch));
      if (pending.size() > kBatchesAhead) check_oldest();
    }
    while (!pending.empty()) check_oldest();
    EXPECT_FALSE(on_cpu.Next().has_value()) << "the device got too few batches";
  }
}

void ExpectEveryTypeAndLayoutToMatchTheCpu(cuda::Uploader& uploader, cuda::Stream stream, const Fetch& fetch) {
  namespace T = transforms;
  const TempDir folder;
  const Pack pack(SyntheticPack().Write(folder / "pack"));
  const Transform colour = T::Compose({T::RandomResizedCrop({64, 48}), T::RandomHorizontalFlip(), T::ToTensor(),
                                       T::Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})});
  const Transform grey = T::Compose({T::CenterCrop({9, 7}), T::Grayscale(), T::ToTensor()});
  ReaderOptions options;
  options.batch_size = 8;  // the last batch is short
  options.shuffle = true;
  options.transform = {T::Views({colour, grey})};
  for (const DataType dtype : {DataType::kFloat32, DataType::kFloat16, DataType::kBfloat16}) {
    for (const bool channels_last : {false, true}) {
      SCOPED_TRACE(::testing::Message() << "type " << static_cast<int>(dtype) << ", channels last " << channels_last);
      options.dtype = dtype;
      options.channels_last = channels_last;
      ExpectUploadsToMatchTheCpu(pack, options, uploader, stream, fetch);
    }
  }
}

// The test of the same name below, so that its code runs without a GPU too.
TEST(StandInTest, AReadersBatchesArriveWithTheCpusValues) {
  CUstream_st trainer;
  cuda::Uploader uploader(std::make_shared<LateRuntime>());
  ExpectEveryTypeAndLayoutToMatchTheCpu(uploader, &trainer, [&](const void* data, size_t bytes) {
    trainer.Finish();
    return std::vector(static_cast<const std::byte*>(data), static_cast<const std::byte*>(data) + bytes);
  });
  trainer.Finish();
}

#ifndef SEEKLESS_HAS_CUDA

TEST(GpuTest, NeedsTheToolkit) { GTEST_SKIP() << "built without the CUDA Toolkit"; }

#else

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

std::vector<std::byte> Download(const void* data, size_t count, cudaStream_t stream) {
  std::vector<std::byte> bytes(count);
  EXPECT_EQ(cudaMemcpyAsync(bytes.data(), data, count, cudaMemcpyDeviceToHost, stream), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  return bytes;
}

std::vector<std::byte> Download(const cuda::DeviceImages& images, cudaStream_t stream) {
  return Download(images.data, images.bytes(), stream);
}

TEST_F(GpuTest, AReadersBatchesArriveWithTheCpusValues) {
  cuda::Uploader uploader;
  ExpectEveryTypeAndLayoutToMatchTheCpu(uploader, stream_,
                                        [&](const void* data, size_t bytes) { return Download(data, bytes, stream_); });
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

#endif

}  // namespace
}  // namespace seekless::testing
