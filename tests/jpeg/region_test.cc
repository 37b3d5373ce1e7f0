// The region decoder against libjpeg-turbo's decoding of the whole image.
#include <gtest/gtest.h>

#include "image/codecs/orientation.h"
#include "image/decoder.h"
#include "image/jpeg/libjpeg.h"
#include "image/jpeg/markers.h"
#include "tests/jpeg/samples.h"
#include "tests/support/files.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::testing {
namespace {

class RegionTest : public SimdTargetTest {
 protected:
  // Compares the whole image and some random boxes. The file must take the fast path.
  void ExpectLibjpegsPixels(std::span<const uint8_t> file, std::span<const uint8_t> table, int boxes) {
    ASSERT_FALSE(table.empty());
    const image::Planes whole = image::DecodeJpeg(file, reference_);
    for (int i = 0; i <= boxes; ++i) {
      const Box box = i == 0 ? Box{0, 0, whole.width, whole.height} : RandomBox(random_, whole.size());
      const Pixels pixels(3, box.size());
      decoder_.Decode({.size = whole.size(), .data = file, .entry_points = table}, box, pixels.planes());
      ASSERT_TRUE(SamePixels(pixels.planes(), whole.Crop(box)))
          << "in the box " << box.left << " " << box.top << " " << box.right << " " << box.bottom;
    }
  }

  internal::Random random_{static_cast<uint64_t>(GetParam())};
  image::Decoder decoder_;
  image::PlaneBuffer reference_;
};
SEEKLESS_ON_EACH_SIMD_TARGET(RegionTest);

TEST_P(RegionTest, EveryTinySizeAndSampling) {
  for (const Size sampling : {Size{1, 1}, Size{2, 1}, Size{1, 2}, Size{2, 2}}) {
    for (int width = 1; width <= 18; ++width) {
      for (const int height : {1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 18}) {
        const JpegRecipe recipe{.size = {width, height}, .sampling = sampling};
        SCOPED_TRACE(recipe);
        const std::vector<uint8_t> file = MakeJpeg(random_, recipe);
        ASSERT_NO_FATAL_FAILURE(ExpectLibjpegsPixels(file, MakeEntryTable(file, 1), 2));
      }
    }
  }
}

TEST_P(RegionTest, RandomFilesSpacingsAndBoxes) {
  for (int i = 0; i < 400; ++i) {
    const JpegRecipe recipe = RandomRecipe(random_, i % 10 == 0 ? 400 : 120);
    SCOPED_TRACE(recipe);
    const std::vector<uint8_t> file = MakeJpeg(random_, recipe);
    ASSERT_NO_FATAL_FAILURE(ExpectLibjpegsPixels(file, MakeEntryTable(file, Between(random_, 1, 12)), 6));
  }
}

TEST_P(RegionTest, LongestSides) {
  for (const Size size : {Size{65500, 2}, Size{2, 65500}}) {
    const std::vector<uint8_t> file = MakeJpeg(random_, {.size = size});
    ExpectLibjpegsPixels(file, MakeEntryTable(file, 1000), 2);
  }
}

TEST_P(RegionTest, StrayBytesBeforeMarkersAreHarmless) {
  std::vector<uint8_t> file = MakeJpeg(random_, {.restart_interval = 3});
  for (const uint8_t code : {uint8_t{image::kStartOfScan}, image::RestartMarker(1), uint8_t{image::kEndOfImage}}) {
    file.insert(file.begin() + FindMarker(file, code), {1, 2, 3, 0xFF, 0xFF});
  }
  ExpectLibjpegsPixels(file, MakeEntryTable(file, 2), 10);
}

TEST_P(RegionTest, OrientedBoxesAndRenderingAgreeWithTheSeparateSteps) {
  image::PlaneBuffer buffer;
  image::Resampler resampler;
  for (int i = 0; i < 200; ++i) {
    JpegRecipe recipe = RandomRecipe(random_, 100);
    if (i % 20 == 0) recipe.size = {2, 1500};
    const int orientation = i % 3 == 0 ? 1 : Between(random_, 2, 8);
    SCOPED_TRACE(::testing::Message() << recipe << ", orientation " << orientation);
    const std::vector<uint8_t> file = MakeJpeg(random_, recipe);
    const std::vector<uint8_t> table = i % 7 == 0 ? std::vector<uint8_t>() : MakeEntryTable(file, 3);
    const Size size = image::OrientedSize(recipe.size, orientation);
    const image::EncodedImage image{Codec::kJpeg, size, orientation, file, table};
    const image::Planes whole = buffer.Reset(3, size);
    image::CopyOriented(image::DecodeJpeg(file, reference_), orientation, whole);

    const image::Resampling resampling = RandomResampling(random_, size, 100);
    const Pixels crop(3, resampling.source.size());
    decoder_.Decode(image, resampling.source, crop.planes());
    ASSERT_TRUE(SamePixels(crop.planes(), whole.Crop(resampling.source)));

    const Pixels rendered(3, resampling.window.size());
    const Pixels expected(3, resampling.window.size());
    decoder_.Render(image, resampling, rendered.planes());
    resampler.Run(whole, {0, 0, size.width, size.height}, resampling, expected.planes());
    ASSERT_TRUE(SamePixels(rendered.planes(), expected.planes()));
  }
}

TEST_P(RegionTest, RealPhotographsTakeTheFastPathWithASmallTable) {
  const auto root = RealImages();
  if (!root) GTEST_SKIP() << "SEEKLESS_TEST_IMAGES is not set";
  const auto paths = FilesBelow(*root / "imagenet-400");
  // The best target sees every image. The others share most of its code.
  const size_t step = is_best_target_ ? 1 : 16;
  size_t files = 0, fast_files = 0, file_bytes = 0, table_bytes = 0;
  std::vector<uint8_t> table;
  for (size_t i = 0; i < paths.size(); i += step, ++files) {
    SCOPED_TRACE(paths[i]);
    const std::vector<uint8_t> file = ReadFile(paths[i]);
    decoder_.Inspect(file, table);
    file_bytes += file.size();
    table_bytes += table.size();
    if (table.empty()) continue;
    ++fast_files;
    ASSERT_NO_FATAL_FAILURE(ExpectLibjpegsPixels(file, table, 3));
  }
  ASSERT_GT(files, 0);
  EXPECT_GE(fast_files, 0.98 * files);
  EXPECT_LE(table_bytes, 0.018 * file_bytes);
}

TEST_P(RegionTest, RealFilesOfManyKindsGetATableIfTheyMeetTheRules) {
  const auto root = RealImages();
  if (!root) GTEST_SKIP() << "SEEKLESS_TEST_IMAGES is not set";
  int fast_files = 0;
  std::vector<uint8_t> table;
  for (const auto& path : FilesBelow(*root / "formats" / "jpeg")) {
    SCOPED_TRACE(path);
    const std::vector<uint8_t> file = ReadFile(path);
    decoder_.Inspect(file, table);
    ASSERT_EQ(table.empty(), MakeEntryTable(file, 1).empty());
    if (table.empty()) continue;
    ++fast_files;
    ExpectLibjpegsPixels(file, table, 2);
  }
  EXPECT_GT(fast_files, 0);
}

}  // namespace
}  // namespace seekless::testing
