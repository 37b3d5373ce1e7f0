#include "format/fields.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "format/manifest.h"
#include "image/codecs/tiles.h"
#include "seekless/pack.h"
#include "tests/support/files.h"
#include "tests/support/packs.h"
#include "tests/support/pixels.h"

namespace seekless::format {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(TilesTest, AnyBoxGivesThePixelsThatWentIn) {
  internal::Random random({1});
  image::TileDecoder decoder;
  for (int round = 0; round < 30; ++round) {
    const Size size{testing::Between(random, 1, 400), testing::Between(random, 1, 200)};
    const testing::Pixels picture(3, size);
    if (round % 5 > 0) testing::PaintRandomPicture(random, picture.planes());
    image::Planes planes = picture.planes();
    planes.channels = 1 + round % 3;
    const std::vector<uint8_t> tiles = image::EncodeTiles(planes);
    const Box box = testing::RandomBox(random, size);
    const testing::Pixels out(planes.channels, box.size());
    decoder.Decode(tiles, size, box, out.planes());
    ASSERT_TRUE(testing::SamePixels(out.planes(), planes.Crop(box)));
  }
}

TEST(TilesTest, ACropReadsOnlyItsOwnTiles) {
  internal::Random random({2});
  const Size size{256, 64};
  const testing::Pixels noise(1, size);
  std::generate_n(noise.planes().data, 256 * 64, [&] { return random.Next(); });
  std::vector<uint8_t> tiles = image::EncodeTiles(noise.planes());
  tiles[16 + 2 * 4] ^= 1;  // the first tile's magic
  const testing::Pixels out(1, {128, 64});
  image::TileDecoder decoder;
  decoder.Decode(tiles, size, {128, 0, 256, 64}, out.planes());
  EXPECT_TRUE(testing::SamePixels(out.planes(), noise.planes().Crop({128, 0, 256, 64})));
  EXPECT_THROW(decoder.Decode(tiles, size, {0, 0, 128, 64}, out.planes()), CorruptDataError);
  EXPECT_THROW(decoder.Decode(tiles, {256, 65}, {128, 0, 256, 64}, out.planes()), CorruptDataError);
}

std::vector<uint8_t> ValueOfSample(uint32_t id, const Field& field, Size size) {
  std::vector<uint8_t> value;
  if (field.kind == FieldKind::kInt) Put<int64_t>(value, -int64_t{id});
  if (field.kind == FieldKind::kText) PutBytes(value, AsBytes(std::string(id, 'a')));
  if (field.kind == FieldKind::kTags) return EncodeTags({2, id % 2});
  if (field.kind == FieldKind::kBoxes) return EncodeBoxes(std::vector(id % 3, LabelledBox{1, 2, 3, 4, id, true}));
  if (field.kind != FieldKind::kMask) return value;
  const testing::Pixels mask(2, size);
  mask.planes().Row(0, 1)[2] = id;
  mask.planes().Row(1, 1)[2] = 1;
  return image::EncodeTiles(mask.planes());
}

class FieldsTest : public ::testing::Test {
 protected:
  FieldsTest() { synthetic_.fields[4].dtype = kWideMaskType; }

  testing::TempDir folder_;
  testing::SyntheticPack synthetic_{
      .shard_records = {3, 0, 2},
      .fields = {MakeField("caption", FieldKind::kText), MakeField("age", FieldKind::kInt),
                 MakeField("boxes", FieldKind::kBoxes), MakeField("tags", FieldKind::kTags, {"a", "b", "c"}),
                 MakeField("mask", FieldKind::kMask)},
      .value = ValueOfSample};
};

TEST_F(FieldsTest, ASampleGivesItsValues) {
  const Pack pack(synthetic_.Write(folder_ / "pack"));
  EXPECT_EQ(pack.fields(), synthetic_.fields);
  const Sample sample = pack.Read(4);
  EXPECT_EQ(std::get<std::string>(sample.fields["caption"]), "aaaa");
  EXPECT_EQ(std::get<std::string>(pack.Read(0).fields["caption"]), "");
  EXPECT_EQ(std::get<Array>(sample.fields["age"]).As<int64_t>()[0], -4);
  EXPECT_THAT(std::get<std::vector<LabelledBox>>(sample.fields["boxes"]),
              ElementsAre(LabelledBox{1, 2, 3, 4, 4, true}));
  const auto mask = std::get<Array>(sample.fields["mask"]);
  EXPECT_THAT(mask.shape, ElementsAre(sample.size.height, sample.size.width));
  EXPECT_EQ(mask.As<int32_t>()[sample.size.width + 2], 256 + 4);
  EXPECT_THAT([&] { sample.fields["Age"]; }, ThrowsMessage<UsageError>(HasSubstr("caption, age, boxes")));
}

TEST_F(FieldsTest, ColumnsNeedNoShard) {
  const Pack pack(synthetic_.Write(folder_ / "pack"));
  for (int shard = 0; shard < 3; ++shard) std::filesystem::remove(pack.path() / ShardName(shard));
  const Array ages = pack.Column("age");
  EXPECT_TRUE(std::ranges::equal(ages.As<int64_t>(), std::vector{0, -1, -2, -3, -4}));
  const Array tags = pack.Column("tags");
  EXPECT_THAT(tags.shape, ElementsAre(5, 3));
  EXPECT_TRUE(std::ranges::equal(tags.As<float>().first(6), std::vector<float>{1, 0, 1, 0, 1, 1}));
  EXPECT_THROW(pack.Column("caption"), UsageError);
}

TEST_F(FieldsTest, AnImpossibleValueNamesItsSample) {
  synthetic_.value = [](uint32_t, const Field&, Size) { return std::vector<uint8_t>{0xff, 0xff, 0xff, 0x7f}; };
  const Pack pack(synthetic_.Write(folder_ / "pack"));
  for (const Field& field : pack.fields()) {
    EXPECT_THAT([&] { pack.Read(3).fields[field.name]; }, ThrowsMessage<CorruptDataError>(HasSubstr("class3/3.jpg")));
  }
  EXPECT_THROW(pack.Column("tags"), CorruptDataError);
}

TEST_F(FieldsTest, AKindFromALaterReleaseIsNoDamage) {
  std::string json = EncodeDescription({.fields = synthetic_.fields});
  EXPECT_EQ(ParseDescription(json).fields, synthetic_.fields);
  json.replace(json.find("\"text\""), 6, "\"mesh\"");
  EXPECT_THAT([&] { ParseDescription(json); }, ThrowsMessage<Error>(HasSubstr("upgrade")));
}

}  // namespace
}  // namespace seekless::format
