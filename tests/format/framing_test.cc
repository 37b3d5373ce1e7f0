#include "format/framing.h"

#include <gtest/gtest.h>

#include "format/limits.h"
#include "tests/support/files.h"

namespace seekless::format {
namespace {

class BlockTest : public ::testing::Test {
 protected:
  void AddBlock(std::string_view tag, std::string_view content, uint32_t extra_flags = 0) {
    const size_t start = bytes_.size();
    EncodeBlock(tag, AsBytes(content), identity_, bytes_);
    for (int i = 0; i < 4; ++i) bytes_[start + 4 + i] |= extra_flags >> 8 * i & 0xff;
    const uint64_t checksum = Checksum(Bytes(bytes_).subspan(start, 32), identity_.Seed());
    std::memcpy(&bytes_[start + 32], &checksum, 8);
  }

  BlockReader Open() {
    testing::WriteFile(folder_ / "blocks", bytes_);
    file_ = system::FileSystem::Default().Open(folder_ / "blocks", system::Access::kRead);
    return {*file_, identity_, 0, bytes_.size()};
  }

  const Digest identity_ = DigestOf(AsBytes("identity"));
  testing::TempDir folder_;
  std::vector<uint8_t> bytes_;
  std::unique_ptr<system::File> file_;
};

TEST_F(BlockTest, PassesOverIgnorableBlocksOfALaterRelease) {
  AddBlock("BOXS", "boxes", 1 << 16);
  AddBlock("RECS", "records");
  AddBlock("CAPT", "captions", 1 << 16);
  bytes_.resize(bytes_.size() + 100);
  BlockReader blocks = Open();
  EXPECT_EQ(AsText(blocks.Read("RECS")), "records");
  EXPECT_NO_THROW(blocks.ExpectEnd());
}

TEST_F(BlockTest, RefusesAnUnknownRequiredFlag) {
  AddBlock("RECS", "records", 1 << 9);
  EXPECT_THROW(Open().Read("RECS"), UnsupportedError);
}

TEST_F(BlockTest, AnUnknownRequiredBlockIsNotDamageButAMisplacedOneIs) {
  AddBlock("BOXS", "boxes");
  EXPECT_THROW(Open().Read("RECS"), UnsupportedError);
  bytes_.clear();
  AddBlock("INFO", "details");
  EXPECT_THROW(Open().Read("RECS"), CorruptDataError);
}

TEST_F(BlockTest, PaddingMustBeZero) {
  bytes_.resize(100);
  bytes_[99] = 1;
  EXPECT_THROW(Open().ExpectEnd(), CorruptDataError);
}

TEST_F(BlockTest, ContentThatCompressesBeyondTheLimitIsStillReadable) {
  const std::string content(1 << 20, 'a');
  AddBlock("INFO", content);
  EXPECT_EQ(AsText(Open().Read("INFO")), content);
}

}  // namespace
}  // namespace seekless::format
