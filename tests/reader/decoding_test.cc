#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

struct CountingAllocator final : BatchAllocator {
  std::shared_ptr<std::byte> Allocate(size_t bytes) override {
    if (bytes > most_bytes) throw std::bad_alloc();
    threads.insert(std::this_thread::get_id());
    most_live = std::max(most_live, ++live);
    return {new (std::align_val_t{64}) std::byte[bytes], [this](std::byte* memory) {
              threads.insert(std::this_thread::get_id());
              --live;
              operator delete[](memory, std::align_val_t{64});
            }};
  }
  size_t most_bytes = SIZE_MAX;
  std::set<std::thread::id> threads;
  int live = 0;
  int most_live = 0;
};

class Decoding : public ReaderFixture {
 protected:
  static ReaderOptions Training(int threads, size_t batch_size) {
    return {.batch_size = batch_size,
            .transform = {transforms::RandomResizedCrop({16, 16}), transforms::RandomHorizontalFlip()},
            .shuffle = true,
            .threads = threads};
  }

  // Holds every batch until the epoch and the threads have ended.
  static std::map<int64_t, std::string> PixelsById(Reader& reader) {
    std::vector<Batch> batches;
    reader.Start();
    while (std::optional<Batch> batch = reader.Next()) batches.push_back(std::move(*batch));
    reader.Stop();
    std::map<int64_t, std::string> pixels;
    for (const Batch& batch : batches) {
      const size_t bytes = batch.images().shape.elements();
      const auto* data = reinterpret_cast<const char*>(batch.images().data.get());
      for (size_t i = 0; i < batch.size(); ++i) pixels[batch.ids()[i]].assign(data + i * bytes, bytes);
    }
    return pixels;
  }
};

using DecodingAnyVolume = OnEachVolume<Decoding>;
SEEKLESS_TEST_ON_EACH_VOLUME(DecodingAnyVolume);

TEST_P(DecodingAnyVolume, PixelsDependOnTheEpochButNotOnThreadsOrBatchSize) {
  const Pack pack = MakePack();
  Reader one(pack, Training(1, 7));
  Reader many(pack, Training(8, 32));
  const auto first = PixelsById(one);
  ASSERT_EQ(first.size(), layout_.size());
  EXPECT_TRUE(PixelsById(many) == first);
  int unchanged = 0;
  for (const auto& [id, pixels] : PixelsById(one)) unchanged += pixels == first.at(id);
  EXPECT_LE(unchanged, 3);
}

TEST_F(Decoding, TheSameThreadsServeOneEpochAfterAnother) {
  const auto decoding_threads = [] {
    std::set<std::string> ids;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(task.path() / "comm") >> name;
      if (name == "seekless-decode") ids.insert(task.path().filename());
    }
    return ids;
  };
  Reader reader(MakePack(), Training(3, 8));
  std::set<std::string> seen;
  for (int epoch = 0; epoch < 4; ++epoch) {
    for (reader.Start(); reader.Next();) {
    }
    seen.merge(decoding_threads());
  }
  // A thread names itself once it runs, so one that was never needed may be missing.
  EXPECT_GE(seen.size(), 1U);
  EXPECT_LE(seen.size(), 3U);
}

TEST_F(Decoding, AnAllocatorIsUsedOnTheCallersThreadOnly) {
  const auto allocator = std::make_shared<CountingAllocator>();
  ReaderOptions options = Training(2, 8);
  options.allocator = allocator;
  {
    Reader reader(MakePack(), options);
    for (reader.Start(); reader.Next();) {
    }
    reader.Start();
    reader.Next();
  }
  EXPECT_EQ(allocator->threads, std::set{std::this_thread::get_id()});
  EXPECT_EQ(allocator->live, 0);
  EXPECT_EQ(allocator->most_live, 6);  // four batches, and eight images for each thread
}

TEST_F(Decoding, BatchesOfOneKeepEachImagesSizeEvenAsReplacements) {
  const Pack pack = MakePack();
  FlipByte(pack.index().ShardPath(0), pack.index().location(3).offset + 100);
  const auto allocator = std::make_shared<CountingAllocator>();
  // So small a window also holds the threads back at every step.
  Reader reader(pack, {.threads = 4,
                       .window_bytes = 1,
                       .channels_last = true,
                       .on_damage = OnDamage::kReplace,
                       .allocator = allocator,
                       .on_warning = [](const std::string&) {}});
  std::set<int> widths;
  for (reader.Start(); const std::optional<Batch> batch = reader.Next();) {
    const RgbImage expected = pack.Decode(batch->ids()[0]);
    const Images& images = batch->images();
    ASSERT_EQ(images.shape, (Shape{3, expected.size.height, expected.size.width}));
    EXPECT_TRUE(std::equal(expected.pixels.begin(), expected.pixels.end(),
                           reinterpret_cast<const uint8_t*>(images.data.get())));
    EXPECT_EQ(allocator->live, 1);
    widths.insert(images.shape.width);
  }
  EXPECT_GT(widths.size(), 1U);
  EXPECT_EQ(reader.Stats().images, layout_.size());
  EXPECT_EQ(reader.Stats().replaced, 1U);
  EXPECT_EQ(allocator->threads, std::set{std::this_thread::get_id()});
}

TEST_F(Decoding, ABatchThatDoesNotFitInMemoryNamesItsSizeAndTheSetting) {
  const auto allocator = std::make_shared<CountingAllocator>();
  allocator->most_bytes = 1 << 20;
  Reader reader(MakePack(),
                {.batch_size = 64, .transform = {transforms::Resize(Size{512, 512})}, .allocator = allocator});
  reader.Start();
  EXPECT_THAT([&] { reader.Next(); }, ::testing::ThrowsMessage<std::bad_alloc>(::testing::HasSubstr(
                                          "48 MiB for a batch of 64 images of 512 x 512. Lower batch_size")));
}

TEST_P(DecodingAnyVolume, AbandoningAnEpochAtAnyMomentLeavesTheNextOneWhole) {
  Reader reader(MakePack(), Training(4, 5));
  for (int steps = 0; steps < 30; ++steps) {
    reader.Start();
    for (int step = 0; step < steps && reader.Next(); ++step) {
    }
  }
  EXPECT_EQ(PixelsById(reader).size(), layout_.size());
}

}  // namespace
}  // namespace seekless::testing
