// The region decoder at a reduced size, against libjpeg-turbo's scaled decoding of the whole image.
#include "image/reduction.h"

#include <gtest/gtest.h>

#include "image/jpeg/color.h"
#include "image/jpeg/libjpeg_errors.h"
#include "image/jpeg/region_decoder.h"
#include "tests/jpeg/samples.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::testing {
namespace {

Pixels DecodeScaledWithLibjpeg(std::span<const uint8_t> file, int reduction) {
  jpeg_error_mgr errors;
  jpeg_decompress_struct codec{.err = jpeg_std_error(&errors)};
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, file.data(), file.size());
  jpeg_read_header(&codec, TRUE);
  codec.scale_denom = reduction;
  codec.out_color_space = JCS_RGB;
  jpeg_start_decompress(&codec);
  Pixels pixels(3, {static_cast<int>(codec.output_width), static_cast<int>(codec.output_height)});
  std::vector<uint8_t> row(size_t{3} * codec.output_width);
  for (int y = 0; y < pixels.planes().height; ++y) {
    JSAMPROW start = row.data();
    jpeg_read_scanlines(&codec, &start, 1);
    image::DeinterleaveRgb(start, pixels.planes(), y);
  }
  jpeg_destroy_decompress(&codec);
  return pixels;
}

using ReductionTest = SimdTargetTest;
SEEKLESS_ON_EACH_SIMD_TARGET(ReductionTest);

TEST_P(ReductionTest, RandomFilesReductionsAndBoxes) {
  internal::Random random{static_cast<uint64_t>(GetParam())};
  const auto decoder = std::make_unique<image::RegionDecoder>();
  for (int i = 0; i < 300; ++i) {
    const JpegRecipe recipe = RandomRecipe(random, i % 10 == 0 ? 500 : i % 2 == 0 ? 120 : 40);
    const std::vector<uint8_t> file = MakeJpeg(random, recipe);
    const std::vector<uint8_t> table = MakeEntryTable(file, Between(random, 1, 12));
    const image::Frame frame = image::ParseFrame(file).value();
    for (const int reduction : {2, 4, 8}) {
      SCOPED_TRACE(::testing::Message() << recipe << ", reduced " << reduction << " times");
      const Pixels whole = DecodeScaledWithLibjpeg(file, reduction);
      ASSERT_EQ(image::ReducedSize(recipe.size, reduction), whole.planes().size());
      const Box box = RandomBox(random, whole.planes().size());
      image::YccRegion& region = decoder->Decode(frame, image::EntryTable(frame, table), box, reduction);
      for (int top = box.top; top < box.bottom;) {
        const image::Planes strip = region.NextStrip();
        ASSERT_GT(strip.height, 0);
        image::Planes expected = whole.planes().Crop({box.left, top, box.right, top + strip.height});
        expected.channels = strip.channels;
        ASSERT_TRUE(SamePixels(strip, expected));
        top += strip.height;
      }
    }
  }
}

}  // namespace
}  // namespace seekless::testing
