#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "format/pieces.h"
#include "format/record.h"
#include "image/codecs/tiled_image.h"
#include "image/decoder.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::testing {
namespace {

class TiledImageTest : public SimdTargetTest {
 protected:
  // Noise that is summed along some axes, so that each filter wins somewhere.
  image::Planes Picture(Size size) {
    const image::Planes pixels = buffer_.Reset(3, size);
    for (int plane = 0; plane < 3; ++plane) {
      const uint64_t sums = random_.Below(4);
      for (int y = 0; y < size.height; ++y) {
        uint8_t* const row = pixels.Row(plane, y);
        std::generate_n(row, size.width, [&] { return random_.Below(8); });
        if ((sums & 1) != 0) std::partial_sum(row, row + size.width, row);
        if ((sums & 2) != 0 && y > 0) std::transform(row, row + size.width, row - size.width, row, std::plus());
      }
    }
    if (random_.Below(2) == 0)
      std::transform(pixels.data, pixels.Row(1, 0), pixels.Row(1, 0), pixels.data, std::plus());
    return pixels;
  }

  internal::Random random_{7};
  image::PlaneBuffer buffer_;
  image::Decoder decoder_;
};
SEEKLESS_ON_EACH_SIMD_TARGET(TiledImageTest);

TEST_P(TiledImageTest, AnyBoxHasThePixels) {
  for (int i = 0; i < 30; ++i) {
    const image::Planes pixels = Picture({Between(random_, 1, 300), Between(random_, 1, 140)});
    const std::vector<uint8_t> file = image::EncodeTiledImage(pixels);
    const Box box = RandomBox(random_, pixels.size());
    const Pixels out(3, box.size());
    decoder_.Decode({.codec = Codec::kTiles, .size = pixels.size(), .data = file}, box, out.planes());
    ASSERT_TRUE(SamePixels(out.planes(), pixels.Crop(box)));
  }
}

TEST_P(TiledImageTest, ASmallBoxFetchesLittleOfALargeRecord) {
  const image::Planes pixels = Picture({800, 400});
  const std::vector<uint8_t> file = image::EncodeTiledImage(pixels);
  std::vector<uint8_t> stored;
  format::Record whole{.codec = Codec::kTiles, .size = pixels.size()};
  whole.SetFile(file, stored);
  format::EncodeRecord(whole, {}, stored);
  for (int i = 0; i < 10; ++i) {
    std::vector<uint8_t> memory(stored.size(), 0xAA);
    size_t bytes_read = 0;
    format::PartialRecord partial(memory, {}, [&](uint64_t offset, std::span<uint8_t> out) {
      std::copy_n(&stored[offset], out.size(), out.begin());
      bytes_read += out.size();
    });
    ASSERT_TRUE(partial.is_partial());
    const format::Record record = format::ParseRecord(memory, {}, format::BodyCheck::kPartialRecord);
    const image::FetchBytes fetch = [&](format::Bytes part) { partial.Fetch(part); };
    const int left = Between(random_, 0, 760);
    const int top = Between(random_, 0, 360);
    const Box box{left, top, left + 40, top + 40};
    const Pixels out(3, box.size());
    decoder_.Decode({.codec = record.codec, .size = record.size, .data = record.data, .fetch = &fetch}, box,
                    out.planes());
    ASSERT_TRUE(SamePixels(out.planes(), pixels.Crop(box)));
    EXPECT_LT(bytes_read, stored.size() / 4);
  }
}

}  // namespace
}  // namespace seekless::testing
