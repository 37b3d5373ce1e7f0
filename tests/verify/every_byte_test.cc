// Changes each byte of a pack, and cuts each file at each length.
#include <gtest/gtest.h>

#include "seekless/reader.h"
#include "tests/verify/small_pack.h"

namespace seekless::testing {
namespace {

// Sanitizers make each case ten times as slow. The ordinary build tries them all.
#if defined(__has_feature)
constexpr size_t kStride = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) ? 13 : 1;
#else
constexpr size_t kStride = 1;
#endif

class EveryByteTest : public SmallPackTest {
 protected:
  void SetUp() override {
    MakePack(4);
    ASSERT_TRUE(VerifyPack(pack_).problems.empty());
    ASSERT_TRUE(EpochEnds());
  }

  // Returns false if the reader raises. Fails the test for a wrong sample, or an epoch that ends short.
  bool EpochEnds() const {
    std::multiset<int64_t> ids;
    try {
      Reader reader(Pack(pack_), {.threads = 1, .cache_bytes = 0, .decode = false});
      reader.Start();
      while (const std::optional<Batch> batch = reader.Next()) {
        const auto& [path, bytes] = files_.at(batch->ids()[0]);
        EXPECT_EQ(batch->files()[0].data, bytes);
        EXPECT_EQ(batch->labels()[0], path.starts_with("dog"));
        ids.insert(batch->ids()[0]);
      }
    } catch (const CorruptDataError&) {
      return false;
    }
    EXPECT_EQ(ids, std::multiset<int64_t>(index_->ids().begin(), index_->ids().end()));
    return true;
  }

  // The damage to file `name` is from `begin` up to `end`.
  void ExpectNoticed(const std::string& name, uint64_t begin, uint64_t end) const {
    SCOPED_TRACE(name + " from byte " + std::to_string(begin));
    std::set<int64_t> hit;
    for (uint32_t position = 0; position < index_->size(); ++position) {
      const format::Location record = index_->location(position);
      const bool in_file = format::ShardName(index_->ShardOf(position)) == name;
      if (in_file && record.offset < end && begin < record.offset + record.bytes) hit.insert(record.id);
    }
    const VerifyReport report = VerifyPack(pack_);
    ASSERT_FALSE(report.problems.empty());
    EXPECT_EQ(IdsIn(report.problems), hit);
    for (const Problem& problem : report.problems) {
      EXPECT_EQ(problem.file, name);
      EXPECT_EQ(problem.path, problem.id ? files_.at(*problem.id).first : "");
    }
    EXPECT_FALSE(EpochEnds() && !hit.empty());
    EXPECT_FALSE(name.starts_with("shard") && VerifyPack(pack_ / name).problems.empty());
  }
};

TEST_F(EveryByteTest, EachChangeIsReportedAndNeverDelivered) {
  for (const auto& [name, bytes] : original_) {
    for (size_t at = 0; at < bytes.size() && !HasFailure(); at += kStride) {
      const uint8_t changed = bytes[at] ^ (1 << at % 8);
      Overwrite(pack_ / name, at, {&changed, 1});
      ExpectNoticed(name, at, at + 1);
      Overwrite(pack_ / name, at, {&bytes[at], 1});
    }
  }
}

TEST_F(EveryByteTest, EachCutIsReportedAndNeverDelivered) {
  for (const auto& [name, bytes] : original_) {
    for (int64_t length = std::ssize(bytes) - 1; length >= 0 && !HasFailure(); length -= int64_t{kStride}) {
      std::filesystem::resize_file(pack_ / name, length);
      ExpectNoticed(name, length, bytes.size());
    }
    WriteFile(pack_ / name, bytes);
  }
}

}  // namespace
}  // namespace seekless::testing
