#include "format/record.h"

#include <gtest/gtest.h>

#include "format/limits.h"

namespace seekless::format {
namespace {

class RecordTest : public ::testing::Test {
 protected:
  RecordTest() {
    Record record{.id = 7, .label = 3, .path = "a/\xff.bmp", .codec = Codec::kBmp, .size = {20, 10}, .orientation = 6};
    record.entry_points = AsBytes("table");
    record.original = Original{123, 456};
    record.SetFile(file_, scratch_);
    EncodeRecord(record, lineage_, encoded_);
  }

  // Changes a byte as a later release might, with valid checksums.
  void Rewrite(size_t offset, uint8_t value) {
    encoded_[offset] = value;
    const uint64_t body = Checksum(Bytes(encoded_).subspan(56));
    std::memcpy(&encoded_[12], &body, 8);
    const uint64_t header = Checksum(Bytes(encoded_).subspan(12, 44), lineage_.Seed());
    std::memcpy(&encoded_[4], &header, 8);
  }

  static constexpr size_t kFirstField = 56 + 7;
  const Digest lineage_ = DigestOf(AsBytes("lineage"));
  const std::vector<uint8_t> file_ = std::vector<uint8_t>(600, 9);
  std::vector<uint8_t> scratch_;
  std::vector<uint8_t> encoded_;
};

TEST_F(RecordTest, ComesBackWhole) {
  const Record record = ParseRecord(encoded_, lineage_);
  EXPECT_EQ(record.id, 7U);
  EXPECT_EQ(record.label, 3);
  EXPECT_EQ(record.path, "a/\xff.bmp");
  EXPECT_EQ(record.size, (Size{20, 10}));
  EXPECT_EQ(record.orientation, 6);
  EXPECT_EQ(AsText(record.entry_points), "table");
  EXPECT_EQ(record.original, (Original{123, 456}));
  EXPECT_TRUE(record.compressed);
  EXPECT_EQ(AsText(record.File(scratch_)), AsText(file_));
  EXPECT_EQ(EncodedBytes(record), encoded_.size());
}

TEST_F(RecordTest, EveryFlippedBitAndEveryCutIsDamage) {
  for (size_t bit = 0; bit < encoded_.size() * 8; ++bit) {
    std::vector<uint8_t> changed = encoded_;
    changed[bit / 8] ^= 1 << bit % 8;
    EXPECT_THROW(ParseRecord(changed, lineage_), CorruptDataError) << bit;
  }
  for (size_t length = 0; length < encoded_.size(); ++length) {
    EXPECT_THROW(ParseRecord(Bytes(encoded_).first(length), lineage_), CorruptDataError) << length;
  }
}

TEST_F(RecordTest, AnotherLineageDoesNotSeeIt) { EXPECT_FALSE(PeekRecord(encoded_, DigestOf(AsBytes("other")))); }

TEST_F(RecordTest, IgnoresOptionalFlagsAndFields) {
  Rewrite(54, 0x80);
  Rewrite(kFirstField, 99);
  const Record record = ParseRecord(encoded_, lineage_);
  EXPECT_TRUE(record.entry_points.empty());
  EXPECT_TRUE(record.original);
}

TEST_F(RecordTest, KeepsOptionalFlagsAndFieldsWhenItIsRewritten) {
  Rewrite(54, 0x80);
  Rewrite(kFirstField, 99);
  Record record = ParseRecord(encoded_, lineage_);
  record.id = 8;
  std::vector<uint8_t> rewritten;
  EncodeRecord(record, lineage_, rewritten);
  EXPECT_EQ(rewritten.size(), encoded_.size());
  EXPECT_EQ(rewritten[54], 0x80);
  const std::vector<OtherField> fields = ParseRecord(rewritten, lineage_).other_fields;
  ASSERT_EQ(fields.size(), 1);
  EXPECT_EQ(fields[0].tag, 99);
  EXPECT_EQ(AsText(fields[0].value), "table");
}

TEST_F(RecordTest, RefusesRequiredFlagsFieldsAndCodecsWithoutCallingThemDamage) {
  const std::vector<uint8_t> intact = encoded_;
  for (const size_t offset : {size_t{53}, kFirstField + 1, size_t{50}}) {
    encoded_ = intact;
    Rewrite(offset, 0x80);
    EXPECT_THROW(ParseRecord(encoded_, lineage_), UnsupportedError) << offset;
  }
}

}  // namespace
}  // namespace seekless::format
