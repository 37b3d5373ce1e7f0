// Records that have valid checksums and are wrong all the same.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "image/codecs/codecs.h"
#include "image/jpeg/scan_walker.h"
#include "tests/support/pixels.h"
#include "tests/verify/forged_pack.h"
#include "tests/verify/small_pack.h"

namespace seekless::testing {
namespace {

TEST(DeepTest, FindsImagesAndEntryPointsThatAreWrong) {
  constexpr Size kSize = {100, 40};
  internal::Random random({1});
  const Pixels pixels(3, kSize);
  PaintRandomPicture(random, pixels.planes());
  const std::vector<uint8_t> jpeg = image::EncodeJpeg(pixels.planes(), 80);
  const image::Frame frame = image::ParseFrame(jpeg).value();
  image::ScanWalker walker;
  const std::span<const image::EntryPoint> walked = walker.Walk(frame);
  std::vector<image::EntryPoint> mcus(walked.begin(), walked.end());
  std::vector<uint8_t> right_table;
  image::EntryTable::Write(frame, mcus, 2, right_table);
  ++mcus[frame.mcu_columns() + 2].predictors[1];
  std::vector<uint8_t> wrong_table;
  image::EntryTable::Write(frame, mcus, 2, wrong_table);

  const TempDir pack;
  WriteForgedPack(pack.path(), {{.size = kSize, .data = jpeg},
                                {.size = kSize, .entry_points = right_table, .data = jpeg},
                                {.size = {40, 100}, .orientation = 6, .data = jpeg},
                                {.size = kSize, .entry_points = wrong_table, .data = jpeg},
                                {.size = kSize, .entry_points = format::Bytes(right_table).first(7), .data = jpeg},
                                {.size = kSize, .data = format::Bytes(jpeg).first(jpeg.size() - 200)},
                                {.size = {40, 100}, .data = jpeg},
                                {.codec = Codec::kPng, .size = kSize, .data = jpeg}});
  EXPECT_TRUE(VerifyPack(pack.path()).problems.empty());
  for (const int threads : {1, 3}) {
    EXPECT_THAT(IdsIn(VerifyPack(pack.path(), {.deep = true, .threads = threads}).problems),
                ::testing::ElementsAre(3, 4, 5, 6, 7));
  }
}

}  // namespace
}  // namespace seekless::testing
