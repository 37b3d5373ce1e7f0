#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <deque>
#include <thread>

#include "reader/io/shard_files.h"
#include "tests/reader/fixture.h"

namespace seekless::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr system::Caching kKeep = system::Caching::kKeep;

// A pack of more shards than the process may open.
class OpenFiles : public ReaderFixture {
 protected:
  static constexpr uint32_t kLimit = 128;
  static constexpr uint32_t kShards = 150;

  OpenFiles() {
    layout_.shard_records.assign(kShards, 1);
    layout_.noise_bytes = [](uint32_t) { return 10'000; };
    getrlimit(RLIMIT_NOFILE, &usual_);
    const rlimit low{kLimit, usual_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
  }
  ~OpenFiles() override {
    for (const int fd : taken_) close(fd);
    setrlimit(RLIMIT_NOFILE, &usual_);
  }

  static ReaderOptions Options(uint64_t cache_bytes) {
    return {.batch_size = 8, .shuffle = true, .threads = 2, .cache_bytes = cache_bytes, .decode = false};
  }

  static size_t OpenShards() {
    size_t count = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code closed_meanwhile;
      count += std::filesystem::read_symlink(entry, closed_meanwhile).filename().native().starts_with("shard-");
    }
    return count;
  }

  // As a trainer with many sockets would.
  void TakeDescriptorsBut(size_t spared) {
    for (int fd = 0; (fd = dup(STDERR_FILENO)) >= 0;) taken_.push_back(fd);
    for (; spared > 0; --spared, taken_.pop_back()) close(taken_.back());
  }

  rlimit usual_{};
  std::vector<int> taken_;
};

TEST_F(OpenFiles, ThoseUsedLastStayOpenWhicheverReaderHasThem) {
  const Pack pack = MakePack();
  reader::ShardFiles first(pack.index());
  reader::ShardFiles second(pack.index());
  std::vector<std::weak_ptr<const system::ReadableFile>> opened;
  for (uint32_t shard = 0; shard < kLimit / 4 + 2; ++shard) {
    opened.push_back((shard % 2 == 0 ? first : second).Get(shard, kKeep));
    first.Get(0, kKeep);
  }
  for (size_t shard = 0; shard < opened.size(); ++shard) EXPECT_EQ(opened[shard].expired(), shard == 1 || shard == 2);
  second.ForgetAll();
  EXPECT_TRUE(opened[3].expired());
  EXPECT_FALSE(opened[4].expired());
}

TEST_F(OpenFiles, ManyReadersShareTheLimitAndIdleOnesHoldNone) {
  const Pack pack = MakePack();
  std::deque<Reader> readers;
  for (int i = 0; i < 8; ++i) {
    Reader& reader = readers.emplace_back(pack, Options(i % 2 == 0 ? 1 << 30 : 0));
    EXPECT_EQ(ReadEpoch(reader).size(), kShards);
    EXPECT_EQ(reader.Stats().read_retries, 0U);
  }
  readers.front().Start();
  readers.front().Next();  // and it pauses in mid-epoch
  for (int i = 0; i < 3000 && OpenShards() > 0; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_EQ(OpenShards(), 0U);
  for (Reader& reader : readers) EXPECT_EQ(ReadEpoch(reader).size(), kShards);
}

TEST_F(OpenFiles, FewAreKeptWhereTheProgramNeedsThem) {
  const Pack pack = MakePack();
  TakeDescriptorsBut(20);
  reader::ShardFiles files(pack.index());
  for (uint32_t shard = 0; shard < 19; ++shard) files.Get(shard, kKeep);
  EXPECT_LE(OpenShards(), 8U);
}

TEST_F(OpenFiles, KeptOnesMakeRoomWhenNoneIsLeft) {
  fs_.before_open = [](const Path& path) {
    if (OpenShards() == 10) system::ThrowIoError("open", path, EMFILE);
  };
  const Pack pack = MakePack();
  reader::ShardFiles first(pack.index());
  reader::ShardFiles second(pack.index());
  for (uint32_t shard = 0; shard < 10; ++shard) first.Get(shard, kKeep);
  EXPECT_GT(second.Get(20, kKeep)->Size(), 10'000U);
}

TEST_F(OpenFiles, WithNoneToBeHadTheErrorNamesTheLimit) {
  fs_.before_open = [](const Path& path) { system::ThrowIoError("open", path, EMFILE); };
  ReaderOptions options = Options(0);
  options.on_damage = OnDamage::kReplace;
  Reader reader(MakePack(), options);
  EXPECT_THAT([&] { ReadEpoch(reader); }, ThrowsMessage<IoError>(HasSubstr("limit of 128: raise it with ulimit -n")));
}

TEST_F(OpenFiles, OnlyErrorsThatCanPassAreRetriedAndNotForEveryChunk) {
  std::atomic<int> code = 0;
  std::atomic<size_t> tries = 0;
  fs_.before_read = [&](const Path& path, uint64_t, size_t bytes) {
    if (bytes == system::kAlignment) return;  // timing the disk
    ++tries;
    system::ThrowIoError("read", path, code);
  };
  const Pack pack = MakePack();
  for (const int failure : {EPERM, EINVAL, ETIMEDOUT}) {
    code = failure;
    tries = 0;
    ReaderOptions options = Options(0);
    options.batch_size = kShards;
    {
      Reader reader(pack, options);
      EXPECT_THROW(ReadEpoch(reader), IoError);
    }
    // Each chunk is tried whole, and then record by record. With retries it would be five times.
    EXPECT_LT(tries, 3 * kShards) << failure;
  }
}

}  // namespace
}  // namespace seekless::testing
