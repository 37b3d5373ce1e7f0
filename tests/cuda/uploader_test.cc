// The uploader and the kernel's arithmetic, on a device whose work finishes late.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <optional>

#include "reader/cuda/buffer_pool.h"
#include "reader/cuda/device.h"
#include "seekless/cuda.h"
#include "seekless/reader.h"
#include "tests/cuda/late_runtime.h"
#include "tests/cuda/reference.h"
#include "tests/support/files.h"
#include "tests/support/packs.h"

namespace seekless::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Shape kSmallShape = {3, 5, 7};
constexpr size_t kCount = 4;

class UploaderTest : public ::testing::Test {
 protected:
  // Uploads a batch made from `seed`, and drops its source at once.
  cuda::PendingBatch Send(uint32_t seed) {
    const Images images = RandomImages(*uploader_->allocator(), kCount, kSmallShape, seed);
    return uploader_->Upload({&images, 1}, std::vector<int64_t>(kCount, seed));
  }

  // Queues a step that checks the batch when the trainer's stream gets to it, and drops the batch at once.
  void Train(cuda::PendingBatch pending, uint32_t seed) {
    const cuda::DeviceBatch batch = std::move(pending).On(&trainer_);
    trainer_.queue.emplace_back([this, seed, images = batch.images(), labels = batch.labels()] {
      ASSERT_TRUE(runtime_->Holds(LateRuntime::Memory::kDevice, images.data));
      EXPECT_EQ(std::memcmp(images.data, RandomLevels(images.bytes(), seed).data(), images.bytes()), 0) << seed;
      EXPECT_EQ(std::vector(labels, labels + kCount), std::vector<int64_t>(kCount, seed));
      ++steps_;
    });
  }

  CUstream_st trainer_;
  size_t steps_ = 0;
  std::shared_ptr<LateRuntime> runtime_ = std::make_shared<LateRuntime>();
  std::optional<cuda::Uploader> uploader_{runtime_};
};

TEST_F(UploaderTest, UploadAndOnDoNotWait) {
  Train(Send(1), 1);
  EXPECT_EQ(runtime_->upload_stream()->finished, 0U);
  EXPECT_EQ(steps_, 0U);
  trainer_.Finish();
  EXPECT_EQ(steps_, 1U);
}

TEST_F(UploaderTest, NoBufferIsReusedEarlyInAnyOrderOfEvents) {
  std::mt19937 random(7);
  std::deque<std::pair<cuda::PendingBatch, uint32_t>> pending;
  size_t trained = 0;
  for (uint32_t seed = 0; seed < 3000; ++seed) {
    const uint32_t action = random() % 10;
    if (action < 4 && pending.size() < 3) {
      pending.emplace_back(Send(seed), seed);
    } else if (action < 8 && !pending.empty()) {
      if (random() % 8) {  // otherwise it is abandoned
        Train(std::move(pending.front().first), pending.front().second);
        ++trained;
      }
      pending.pop_front();
    } else if (action >= 8) {
      CUstream_st& stream = action == 8 ? trainer_ : *runtime_->upload_stream();
      stream.RunTo(stream.finished + random() % (stream.queue.size() + 1));
    }
  }
  trainer_.Finish();
  EXPECT_EQ(steps_, trained);
  EXPECT_GT(trained, 500U);
}

TEST_F(UploaderTest, MemoryIsBoundedWhenTheDeviceFallsBehind) {
  for (uint32_t seed = 0; seed < 200; ++seed) Train(Send(seed), seed);
  EXPECT_GE(steps_, 200 - cuda::internal::Device::kMaxHolds);
  // A hold has images and labels. One more batch is being uploaded, and one filled.
  EXPECT_LE(runtime_->allocations(), 2 * (cuda::internal::Device::kMaxHolds + 4));
}

TEST_F(UploaderTest, ABatchOutlivesItsUploaderAndThenAllIsFreed) {
  cuda::PendingBatch pending = Send(3);
  uploader_.reset();
  Train(std::move(pending), 3);
  EXPECT_EQ(steps_, 1U);
  EXPECT_EQ(runtime_->live_buffers(), 0U);
}

TEST_F(UploaderTest, AFailureAtAnyCallSpoilsNoOtherBatch) {
  int failures = 0;
  for (uint32_t call = 0; call < 12; ++call) {
    runtime_->FailAfter(static_cast<int>(call));
    try {
      Train(Send(call), call);
    } catch (const cuda::DeviceError&) {
      ++failures;
    }
    runtime_->FailAfter(-1);
    for (uint32_t seed = 100; seed < 103; ++seed) Train(Send(seed), seed);
  }
  trainer_.Finish();
  EXPECT_GE(failures, 3);
  EXPECT_EQ(steps_, 4U * 12 - failures);
}

TEST_F(UploaderTest, NormalizesEveryTypeLayoutAndView) {
  for (const DataType dtype : {DataType::kFloat32, DataType::kFloat16, DataType::kBfloat16}) {
    for (const bool channels_last : {false, true}) {
      std::vector<Images> views;
      for (const Shape shape : {Shape{3, 1, 1}, Shape{1, 9, 31}, Shape{3, 61, 47}}) {
        views.push_back(RandomImages(*uploader_->allocator(), 2, shape, shape.width, channels_last));
      }
      const Normalization rules[] = {
          {.dtype = dtype}, {.mean = {0.5F}, .std = {0.25F}, .dtype = dtype}, ImageNetNormalization(dtype)};
      const cuda::DeviceBatch batch = uploader_->Upload(views, std::vector<int64_t>(2), rules).On(&trainer_);
      trainer_.Finish();
      ASSERT_EQ(batch.views().size(), views.size());
      for (size_t i = 0; i < views.size(); ++i) {
        const cuda::DeviceImages& view = batch.views()[i];
        EXPECT_TRUE(view.dtype == dtype && view.shape == views[i].shape && view.channels_last == channels_last);
        EXPECT_TRUE(IsNormalized(view.data, views[i], rules[i]));
      }
    }
  }
}

TEST_F(UploaderTest, NormalizesMoreImagesThanAGridIsHigh) {
  const Images images = RandomImages(*uploader_->allocator(), 65540, {1, 1, 1}, 5);
  const Normalization rule = ImageNetNormalization(DataType::kFloat32);
  const cuda::DeviceBatch batch =
      uploader_->Upload({&images, 1}, std::vector<int64_t>(images.count), {&rule, 1}).On(&trainer_);
  trainer_.Finish();
  EXPECT_TRUE(IsNormalized(batch.images().data, images, rule));
}

TEST_F(UploaderTest, AReadersBatchesArriveAsTheDecodePoolWouldHaveMadeThem) {
  const TempDir folder;
  const Pack pack(SyntheticPack().Write(folder / "pack"));
  ReaderOptions options;
  options.batch_size = 8;
  options.shuffle = true;
  options.dtype = DataType::kFloat16;
  options.transform = {transforms::RandomResizedCrop({12, 10}), transforms::ToTensor(),
                       transforms::Normalize({0.4, 0.5, 0.6}, {0.2, 0.3, 0.1})};
  Reader on_host(pack, options);
  options.allocator = uploader_->allocator();
  options.defer_normalization = true;
  Reader for_device(pack, options);

  on_host.Start();
  for_device.Start();
  while (const std::optional<Batch> batch = for_device.Next()) {
    ASSERT_EQ(batch->images().dtype, DataType::kUint8);
    const cuda::DeviceBatch ready = uploader_->Upload(*batch).On(&trainer_);
    trainer_.queue.emplace_back([this, actual = ready.images(), expected = on_host.Next().value().images()] {
      ASSERT_EQ(actual.bytes(), expected.bytes());
      EXPECT_EQ(std::memcmp(actual.data, expected.data.get(), actual.bytes()), 0);
      ++steps_;
    });
  }
  trainer_.Finish();
  EXPECT_EQ(steps_, on_host.size());
}

TEST_F(UploaderTest, RefusesWhatCannotWork) {
  const Images images = RandomImages(*uploader_->allocator(), kCount, kSmallShape, 1);
  const auto refused = [&](const Images& view, size_t labels, const std::vector<Normalization>& rules,
                           const char* cause) {
    EXPECT_THAT(
        [&] {
          uploader_->Upload({&view, 1}, std::vector<int64_t>(labels), rules);
        },
        ThrowsMessage<UsageError>(HasSubstr(cause)));
  };
  refused(images, 3, {}, "3 labels for 4 images");
  refused({}, 0, {}, "empty");
  refused(images, kCount, {{}, {}}, "2 normalizations for 1 views");
  refused(images, kCount, {{.dtype = DataType::kUint8}}, "floating point");
  refused(images, kCount, {{.std = {1, 0, 1}}}, "channel 1");
  refused(RandomImages(*uploader_->allocator(), 1, {4, 1, 1}, 1), 1, {{}}, "3 channels");
  EXPECT_THAT([&] { uploader_->Upload(Batch()); }, ThrowsMessage<UsageError>(HasSubstr("decode")));
}

TEST_F(UploaderTest, ThePoolFreesSizesThatWentOutOfUse) {
  const std::shared_ptr<BatchAllocator> pool = uploader_->allocator();
  const std::byte* large = pool->Allocate(4096).get();
  EXPECT_EQ(pool->Allocate(4000).get(), large);
  EXPECT_NE(pool->Allocate(64).get(), large);
  for (uint64_t i = 0; i < cuda::internal::BufferPool::kIdleRequests; ++i) pool->Allocate(64);
  EXPECT_EQ(runtime_->allocations(), 2U);
  EXPECT_EQ(runtime_->live_buffers(), 1U);
}

TEST(UploaderWithoutDeviceTest, AskingForAMissingDeviceIsAClearError) {
  const int missing = cuda::DeviceCount();
  EXPECT_THAT([&] { const cuda::Uploader uploader(missing); },
              ThrowsMessage<cuda::DeviceError>(HasSubstr("cannot upload to")));
}

}  // namespace
}  // namespace seekless::testing
