// The table's bytes, and the files that the converter gives one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "image/codecs/codecs.h"
#include "image/decoder.h"
#include "image/jpeg/entry_points.h"
#include "image/jpeg/libjpeg.h"
#include "tests/jpeg/samples.h"
#include "tests/support/pixels.h"

namespace seekless::testing {
namespace {

TEST(EntryTableTest, BytesFollowTheSpecification) {
  image::Frame frame{.size = {24, 16}, .components = 1};
  frame.component[0].blocks = {1, 1};
  const image::EntryPoint mcus[] = {{0, {0}}, {5, {1}}, {9, {-4}}, {14, {3}}, {20, {0}}, {27, {-1}}};
  std::vector<uint8_t> bytes;
  image::EntryTable::Write(frame, mcus, 2, bytes);
  // Each entry fills a byte: three bits of predictor above five of position.
  EXPECT_THAT(bytes, ::testing::ElementsAre(2, 0, 5, 3, 0b100'01001, 0b011'01110, 0b111'11011));

  const image::EntryTable table(frame, bytes);
  ASSERT_EQ(table.size(), 4);
  EXPECT_EQ(table[table.IndexOf(0, 1)], mcus[0]);
  EXPECT_EQ(table[table.IndexOf(0, 2)], mcus[2]);
  EXPECT_EQ(table[table.IndexOf(1, 2)], mcus[5]);
}

TEST(EntryTableTest, TheWidestFieldsSurvive) {
  image::Frame frame{.size = {8, 24}, .components = 3};
  frame.component[0].blocks = {1, 1};
  const image::EntryPoint mcus[] = {{}, {1, {-32768, 0, 1}}, {0xFFFFFFFF, {32767, 0, -2}}};
  std::vector<uint8_t> bytes;
  image::EntryTable::Write(frame, mcus, 1, bytes);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(image::EntryTable(frame, bytes)[i], mcus[i]);
}

TEST(EntryTableTest, ASmallImageGetsAFewBytesAndAProgressiveOneNone) {
  internal::Random random{2};
  image::Decoder decoder;
  std::vector<uint8_t> table;
  EXPECT_EQ(decoder.Inspect(MakeJpeg(random, {.size = {32, 32}}), table).size, (Size{32, 32}));
  EXPECT_THAT(table.size(), ::testing::AllOf(::testing::Gt(0), ::testing::Le(12)));
  EXPECT_EQ(decoder.Inspect(MakeJpeg(random, {.progressive = true}), table).size, (Size{64, 48}));
  EXPECT_TRUE(table.empty());
}

TEST(EncodeJpegTest, KeepsThePictureAndTakesTheFastPath) {
  for (const int channels : {1, 3}) {
    const Pixels picture(channels, {101, 67});
    const auto level = [&](int c, int x, int y) { return channels == 1 ? x + y : 40 * c + (c == 1 ? x : y); };
    for (int c = 0; c < channels; ++c) {
      for (int y = 0; y < 67; ++y) {
        for (int x = 0; x < 101; ++x) picture.planes().Row(c, y)[x] = level(c, x, y);
      }
    }
    const std::vector<uint8_t> file = image::EncodeJpeg(picture.planes(), 95);
    EXPECT_FALSE(MakeEntryTable(file, 1).empty());
    image::PlaneBuffer buffer;
    const image::Planes decoded = image::DecodeJpeg(file, buffer);
    ASSERT_EQ(decoded.size(), picture.planes().size());
    for (int c = 0; c < 3; ++c) {
      for (int y = 0; y < 67; ++y) {
        for (int x = 0; x < 101; ++x) ASSERT_NEAR(decoded.Row(c, y)[x], level(c, x, y), 4);
      }
    }
  }
}

TEST(EncodeJpegTest, WritesALargeFileWhole) {
  internal::Random random{3};
  const Pixels picture(3, {600, 600});
  PaintRandomPicture(random, picture.planes());
  const std::vector<uint8_t> file = image::EncodeJpeg(picture.planes(), 100);
  EXPECT_GT(file.size(), 200'000);
  image::PlaneBuffer buffer;
  EXPECT_EQ(image::DecodeJpeg(file, buffer).size(), picture.planes().size());
}

}  // namespace
}  // namespace seekless::testing
