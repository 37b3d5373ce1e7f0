// A trainer's own Store, and the cache folder in front of it or of a local folder.
#include <gmock/gmock.h>

#include <atomic>
#include <cerrno>
#include <random>

#include "seekless/store.h"
#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

// Written against the public headers alone.
class CountingStore final : public Store {
 public:
  explicit CountingStore(const Path& folder) {
    for (const Path& file : FilesBelow(folder)) files_[file.filename()] = ReadFile(file);
  }

  std::string Name() const override { return "vault://pack"; }
  uint64_t Size(std::string_view file) const override { return Find(file).size(); }
  size_t Read(std::string_view file, uint64_t offset, std::span<uint8_t> out) const override {
    const std::vector<uint8_t>& bytes = Find(file);
    const size_t count = offset < bytes.size() ? std::min<size_t>(out.size(), bytes.size() - offset) : 0;
    if (count > 0) std::copy_n(&bytes[offset], count, out.data());
    if (file.starts_with("shard")) shard_bytes += count;
    if (count > 0 && spoilt_reads.fetch_sub(1) > 0) out[count / 2] ^= 1;
    return count;
  }

  mutable std::atomic<uint64_t> shard_bytes = 0;
  mutable std::atomic<int> calls = 0;
  mutable std::atomic<int> spoilt_reads = 0;  // the next so many

 private:
  const std::vector<uint8_t>& Find(std::string_view file) const {
    ++calls;
    const auto found = files_.find(file);
    if (found == files_.end()) throw IoError("the vault has no " + std::string(file), ENOENT);
    return found->second;
  }

  std::map<std::string, std::vector<uint8_t>, std::less<>> files_;
};

class CacheDir : public ReaderFixture {
 protected:
  static constexpr uint64_t kPackBytes = 300 * 30'000;

  CacheDir() {
    layout_.shard_records = {100, 0, 120, 80};
    layout_.noise_bytes = [](uint32_t id) { return 20'000 + id * 7919 % 20'000; };
    store_ = std::make_shared<CountingStore>(layout_.Write(folder_ / "pack"));
  }

  Pack Open(std::optional<uint64_t> limit = {}) const { return Pack(store_, {cache_, limit}); }

  // ReadEpoch checks every byte.
  ReaderStats Epoch(const Pack& pack, std::optional<uint64_t> page_cache_bytes = {}) {
    Reader reader(pack, {.batch_size = 16,
                         .shuffle = true,
                         .seed = seed_++,
                         .threads = 2,
                         .cache_bytes = page_cache_bytes,
                         .decode = false});
    EXPECT_EQ(ReadEpoch(reader).size(), layout_.size());
    return reader.Stats();
  }

  uint64_t Fetched(const Pack& pack) {
    store_->shard_bytes = 0;
    Epoch(pack);
    return store_->shard_bytes;
  }

  uint64_t HeldBytes() const {
    uint64_t bytes = 0;
    for (const Path& file : FilesBelow(cache_)) bytes += file_size(file);
    return bytes;
  }

  std::vector<Path> Copies() const {
    std::vector<Path> files = FilesBelow(cache_);
    std::erase_if(files, [](const Path& file) { return file.extension() != ".part"; });
    return files;
  }

  const Path cache_ = folder_ / "cache";
  std::shared_ptr<CountingStore> store_;
  uint64_t seed_ = 0;
};

TEST_F(CacheDir, OpeningAStoreTakesAFewCallsHoweverManyShardsThereAre) {
  layout_.shard_records.assign(300, 1);
  layout_.noise_bytes = [](uint32_t) { return 10; };
  const auto store = std::make_shared<CountingStore>(layout_.Write(folder_ / "many"));
  const Pack pack(store);
  EXPECT_EQ(pack.Paths().size(), 300);
  EXPECT_EQ(store->calls, 4);
  EXPECT_EQ(pack.path().native(), "vault://pack");
}

TEST_F(CacheDir, SpoiltBytesAreFetchedAgainAndNotKept) {
  store_->spoilt_reads = 2;
  const Pack pack = Open();
  store_->spoilt_reads = 2;
  EXPECT_EQ(pack.Read(5).data, layout_.File(5));
  store_->spoilt_reads = 2;
  Epoch(pack);
  EXPECT_EQ(Fetched(pack), 0);

  store_->spoilt_reads = 0;
  const Pack uncached(store_);
  store_->spoilt_reads = 3;
  EXPECT_THROW(uncached.Read(5), CorruptDataError);
}

TEST_F(CacheDir, KeepsOnePartForGood) {
  const Pack pack = Open(kPackBytes / 2);
  EXPECT_GE(Fetched(pack), pack.record_bytes());
  const std::vector<uint8_t> held = ReadFile(Copies().at(0));
  for (int epoch = 1; epoch < 4; ++epoch) {
    EXPECT_THAT(Fetched(pack), ::testing::AllOf(::testing::Gt(kPackBytes / 2), ::testing::Lt(kPackBytes * 55 / 100)));
    EXPECT_LE(HeldBytes(), kPackBytes / 2);
  }
  EXPECT_TRUE(ReadFile(Copies().at(0)) == held);
}

TEST_F(CacheDir, RandomReadsFillItAndAreServedByIt) {
  const Pack pack = Open();
  for (const int64_t id : pack.Ids()) EXPECT_EQ(pack.Read(id).data, layout_.File(id));
  EXPECT_LE(store_->shard_bytes, kPackBytes * 102 / 100);
  EXPECT_EQ(Fetched(pack), 0);
  EXPECT_EQ(Epoch(pack, 0).io_mode, "cache_dir");
}

TEST_F(CacheDir, HealsAfterItsFilesAreRemovedCutOrOverwritten) {
  std::mt19937 random(1);
  const auto change_each = [&](const std::function<void(std::vector<uint8_t>&)>& change) {
    for (const Path& file : Copies()) {
      std::vector<uint8_t> bytes = ReadFile(file);
      change(bytes);
      WriteFile(file, bytes);
    }
  };
  const std::function<void()> accidents[] = {
      [&] { remove_all(cache_); },
      [&] { change_each([](auto& bytes) { bytes.resize(bytes.size() / 2); }); },
      [&] { change_each([](auto& bytes) { std::fill(bytes.begin() + bytes.size() / 2, bytes.end(), 0); }); },
      [&] { change_each([&](auto& bytes) { std::generate(bytes.begin(), bytes.begin() + 8192, std::ref(random)); }); },
  };
  const Pack pack = Open();
  Epoch(pack);
  for (const auto& accident : accidents) {
    accident();
    EXPECT_GT(Fetched(pack), 0);
    Epoch(pack);  // a slot that was cut off may have been given to another block meanwhile
    EXPECT_EQ(Fetched(pack), 0);
  }
}

TEST_F(CacheDir, ZeroedCopiesAreFetchedInWholeChunksAndTakeNoMoreSpace) {
  const Pack pack = Open();
  store_->calls = 0;
  Epoch(pack);
  const int calls_to_fill = store_->calls;
  const uint64_t held_bytes = HeldBytes();
  for (const int kept_bytes : {4096, 0}) {  // the first block is the map
    for (const Path& file : Copies()) {
      std::vector<uint8_t> bytes = ReadFile(file);
      std::fill(bytes.begin() + kept_bytes, bytes.end(), 0);
      WriteFile(file, bytes);
    }
    store_->calls = 0;
    const ReaderStats stats = Epoch(pack);
    EXPECT_LE(store_->calls, 2 * calls_to_fill);
    EXPECT_GE(stats.network_bytes, pack.record_bytes());
    // A chunk may find its first or last block there, if its neighbour has just fetched that.
    EXPECT_LE(stats.cache_dir_hit_bytes, calls_to_fill * 2 * system::kAlignment);
    EXPECT_EQ(HeldBytes(), held_bytes);
    EXPECT_EQ(Fetched(pack), 0);
  }
}

TEST_F(CacheDir, OneSpoiltRecordIsFetchedAloneAndCounted) {
  const Pack pack = Open();
  Epoch(pack);
  std::vector<uint8_t> bytes = ReadFile(Copies().at(0));
  const std::vector<uint8_t> file = layout_.File(pack.index().ids()[50]);
  const auto found = std::search(bytes.begin(), bytes.end(), file.end() - 16, file.end());
  ASSERT_NE(found, bytes.end());
  *found ^= 1;
  WriteFile(Copies().at(0), bytes);
  EXPECT_THAT(Epoch(pack).network_bytes, ::testing::AllOf(::testing::Gt(file.size()), ::testing::Lt(50'000U)));
  EXPECT_EQ(Fetched(pack), 0);
}

TEST_F(CacheDir, GivesUpOnlyAPackThatNobodyHasOpen) {
  constexpr uint64_t kLimit = kPackBytes * 5 / 4;
  WriteFile(cache_ / "seekless-notes" / "mine", std::vector<uint8_t>(10));
  std::optional<Pack> first = Open(kLimit);
  Epoch(*first);
  const std::vector<Path> copies_of_first = Copies();

  layout_.seed = 1;
  store_ = std::make_shared<CountingStore>(layout_.Write(folder_ / "second"));
  Epoch(Open(kLimit));
  EXPECT_GT(Fetched(Open(kLimit)), kPackBytes * 7 / 10);
  EXPECT_THAT(Copies(), ::testing::IsSupersetOf(copies_of_first));

  first.reset();
  Epoch(Open(kLimit));
  EXPECT_EQ(Fetched(Open(kLimit)), 0);
  EXPECT_LE(HeldBytes(), kLimit);
  EXPECT_TRUE(exists(cache_ / "seekless-notes" / "mine"));
}

TEST_F(CacheDir, AWriterThatIsStoppedInItsTurnCostsOnlySpeed) {
  const Pack pack = Open();
  const auto ledger = system::FileSystem::Default().Open(cache_ / "seekless-ledger", system::Access::kUpdate);
  ASSERT_EQ(ledger->locks().Apply(system::ByteLocks::Action::kTake, {0, 1}), 0);
  Epoch(pack);
  EXPECT_THAT(Copies(), ::testing::IsEmpty());
}

TEST_F(CacheDir, InFrontOfAFolderItAddsItsShareToThePageCaches) {
  const Pack pack(folder_ / "pack", {cache_, kPackBytes / 2});
  Reader reader(pack, {.batch_size = 16, .cache_bytes = 0, .indices = std::vector<int64_t>{0}, .decode = false});
  ReadEpoch(reader);  // so that the outcome does not depend on which read of the epoch comes first
  Epoch(pack, kPackBytes / 2);
  EXPECT_GT(HeldBytes(), kPackBytes * 45 / 100);
  const ReaderStats stats = Epoch(pack, kPackBytes / 2);
  EXPECT_GT(stats.cache_dir_hit_bytes + stats.cache_hit_bytes, kPackBytes * 9 / 10);
}

}  // namespace
}  // namespace seekless::testing
