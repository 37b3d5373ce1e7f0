#include <gtest/gtest.h>

#include <map>
#include <set>
#include <thread>

#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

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

TEST_F(Decoding, PixelsDependOnTheEpochButNotOnThreadsOrBatchSize) {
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

TEST_F(Decoding, AnAllocatorIsUsedOnTheCallersThreadOnly) {
  struct Allocator final : BatchAllocator {
    std::shared_ptr<std::byte> Allocate(size_t bytes) override {
      threads.insert(std::this_thread::get_id());
      most_live = std::max(most_live, ++live);
      return {new (std::align_val_t{64}) std::byte[bytes], [this](std::byte* memory) {
                threads.insert(std::this_thread::get_id());
                --live;
                operator delete[](memory, std::align_val_t{64});
              }};
    }
    std::set<std::thread::id> threads;
    int live = 0;
    int most_live = 0;
  };
  const auto allocator = std::make_shared<Allocator>();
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

TEST_F(Decoding, AbandoningAnEpochAtAnyMomentLeavesTheNextOneWhole) {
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
