// The formats' decoders of boxes against the reference libraries. These tests call them directly, since a Decoder hides
// a refusal by decoding the whole image.
#include <gtest/gtest.h>
#include <png.h>
#include <webp/encode.h>

#include <cstring>
#include <map>
#include <optional>

#include "image/codecs/codecs.h"
#include "image/decoder.h"
#include "image/jpeg/markers.h"
#include "seekless/error.h"
#include "tests/jpeg/samples.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::testing {
namespace {

using File = std::vector<uint8_t>;

// An 8-bit PNG of any colour type, with any filters, compression and size of chunks.
File MakeRandomPng(internal::Random& random, Size size) {
  constexpr std::array kColourTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_PALETTE,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  File file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp writer, png_bytep bytes, size_t count) {
    File& out = *static_cast<File*>(png_get_io_ptr(writer));
    out.insert(out.end(), bytes, bytes + count);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  const int colour_type = kColourTypes[random.Below(kColourTypes.size())];
  png_set_IHDR(png, info, size.width, size.height, 8, colour_type, PNG_INTERLACE_NONE, 0, 0);
  std::array<png_color, 256> palette;
  const auto level = [&] { return static_cast<uint8_t>(random.Below(256)); };
  for (png_color& colour : palette) colour = {level(), level(), level()};
  if (colour_type == PNG_COLOR_TYPE_PALETTE) png_set_PLTE(png, info, palette.data(), palette.size());
  png_set_filter(png, 0, Between(random, 1, 31) * PNG_FILTER_NONE);
  png_set_compression_level(png, Between(random, 0, 3));
  png_set_compression_buffer_size(png, size_t{8} << Between(random, 0, 14));
  png_write_info(png, info);
  const Pixels samples(1, {size.width * png_get_channels(png, info), size.height});
  PaintRandomPicture(random, samples.planes());
  for (int y = 0; y < size.height; ++y) png_write_row(png, samples.planes().Row(0, y));
  png_write_end(png, info);
  png_destroy_write_struct(&png, &info);
  return file;
}

File MakeRandomWebp(internal::Random& random, bool is_lossless) {
  const Size size{Between(random, 1, 70), Between(random, 1, 70)};
  const Pixels samples(1, {3 * size.width, size.height});
  PaintRandomPicture(random, samples.planes());
  const uint8_t* const rgb = samples.planes().data;
  uint8_t* bytes = nullptr;
  const size_t count = is_lossless ? WebPEncodeLosslessRGB(rgb, size.width, size.height, 3 * size.width, &bytes)
                                   : WebPEncodeRGB(rgb, size.width, size.height, 3 * size.width, 50, &bytes);
  File file(bytes, bytes + count);
  WebPFree(bytes);
  return file;
}

class PartsTest : public SimdTargetTest {
 protected:
  std::optional<Pixels> DecodePart(std::span<const uint8_t> file, Size size, const Box& box) {
    const Codec codec = image::SniffCodec(file).value();
    std::unique_ptr<image::PartDecoder>& decoder = decoders_[codec];
    if (!decoder) decoder = image::FormatOf(codec).make_part_decoder();
    Pixels pixels(3, box.size());
    int top = 0;
    const auto take = [&](const image::Planes& strip) {
      ASSERT_EQ(strip.width, box.width());
      ASSERT_LE(top + strip.height, box.height());
      for (int y = 0; y < strip.height; ++y, ++top) {
        for (int c = 0; c < 3; ++c)
          std::memcpy(pixels.planes().Row(c, top), strip.Row(c % strip.channels, y), strip.width);
      }
    };
    if (!decoder->Decode(file, size, box, take)) return std::nullopt;
    EXPECT_EQ(top, box.height());
    return pixels;
  }

  void ExpectReferencePixels(std::span<const uint8_t> file, int boxes) {
    const image::Planes whole = image::DecodeWhole(image::SniffCodec(file).value(), file, reference_);
    for (int i = 0; i <= boxes; ++i) {
      const Box box = i == 0 ? image::WholeOf(whole.size()) : RandomBox(random_, whole.size());
      const std::optional<Pixels> part = DecodePart(file, whole.size(), box);
      ASSERT_TRUE(part.has_value());
      ASSERT_TRUE(SamePixels(part->planes(), whole.Crop(box)))
          << "in the box " << box.left << " " << box.top << " " << box.right << " " << box.bottom;
    }
  }

  File MakeProgressiveJpeg(int max_side) {
    JpegRecipe recipe = RandomRecipe(random_, max_side);
    recipe.progressive = true;
    return MakeJpeg(random_, recipe);
  }

  internal::Random random_{static_cast<uint64_t>(GetParam())};
  std::map<Codec, std::unique_ptr<image::PartDecoder>> decoders_;
  image::PlaneBuffer reference_;
};
SEEKLESS_ON_EACH_SIMD_TARGET(PartsTest);

TEST_P(PartsTest, RandomProgressiveJpegs) {
  for (int i = 0; i < 200; ++i) {
    ASSERT_NO_FATAL_FAILURE(ExpectReferencePixels(MakeProgressiveJpeg(i % 20 == 0  ? 400
                                                                      : i % 2 == 0 ? 100
                                                                                   : 20),
                                                  4))
        << i;
  }
}

TEST_P(PartsTest, RandomPngs) {
  for (int i = 0; i < 150; ++i) {
    const int max_side = i % 25 == 0 ? 700 : 50;
    const File file = MakeRandomPng(random_, {Between(random_, 1, max_side), Between(random_, 1, max_side)});
    ASSERT_NO_FATAL_FAILURE(ExpectReferencePixels(file, 4)) << i;
  }
}

TEST_P(PartsTest, RandomWebps) {
  for (int i = 0; i < 40; ++i)
    ASSERT_NO_FATAL_FAILURE(ExpectReferencePixels(MakeRandomWebp(random_, i % 8 == 0), 20)) << i;
}

TEST_P(PartsTest, AFileThatIsCutShortOrOfAnotherSizeIsDeclined) {
  for (const File& file : {MakeProgressiveJpeg(30), MakeRandomPng(random_, {9, 30}), MakeRandomWebp(random_, false)}) {
    const Size size = image::CostOfDecoding(image::SniffCodec(file).value(), file).size;
    const Box corner{0, 0, 1, 1};
    EXPECT_TRUE(DecodePart(file, size, corner));
    EXPECT_FALSE(DecodePart(file, {size.width, size.height + 1}, corner));
    for (size_t length = 12; length < file.size(); ++length) {
      ASSERT_FALSE(DecodePart(File(file.data(), file.data() + length), size, corner)) << length;
    }
  }
}

TEST_P(PartsTest, APngWithAnyChangedByteIsDeclined) {
  File file = MakeRandomPng(random_, {9, 30});
  for (size_t at = 8; at < file.size(); ++at) {
    file[at] ^= 4;
    ASSERT_FALSE(DecodePart(file, {9, 30}, {0, 0, 1, 1})) << at;
    file[at] ^= 4;
  }
}

TEST_P(PartsTest, AJpegThatLacksItsLastScansIsLeftToLibjpegWhichSmoothsIt) {
  const File file = MakeJpeg(random_, {.progressive = true});
  const std::array<uint8_t, 2> start_of_scan = {image::kMarkerPrefix, image::kStartOfScan};
  File shorter(file.begin(), std::find_end(file.begin(), file.end(), start_of_scan.begin(), start_of_scan.end()));
  shorter.insert(shorter.end(), {image::kMarkerPrefix, image::kEndOfImage});
  const image::Planes whole = image::DecodeJpeg(shorter, reference_);
  const Box box = RandomBox(random_, whole.size());
  EXPECT_FALSE(DecodePart(shorter, whole.size(), box));
  const Pixels pixels(3, box.size());
  image::Decoder().Decode({.size = whole.size(), .data = shorter}, box, pixels.planes());
  EXPECT_TRUE(SamePixels(pixels.planes(), whole.Crop(box)));
}

TEST_P(PartsTest, AChangedJpegThatLibjpegAcceptsIsDeclinedOrGivesItsPixels) {
  int compared = 0;
  for (int i = 0; i < 1500; ++i) {
    File file = MakeProgressiveJpeg(30);
    file[Between(random_, 3, static_cast<int>(file.size()) - 1)] ^= 1 << random_.Below(8);
    const Size size = image::CostOfDecoding(Codec::kJpeg, file).size;
    if (size.width == 0 || image::PixelsOf(size) > 10'000) continue;
    const Box box = RandomBox(random_, size);
    const std::optional<Pixels> part = DecodePart(file, size, box);
    if (!part) continue;
    try {
      ASSERT_TRUE(SamePixels(part->planes(), image::DecodeJpeg(file, reference_).Crop(box))) << i;
      ++compared;
    } catch (const CorruptDataError&) {
      continue;  // no pack holds such a file
    }
  }
  EXPECT_GT(compared, 200);
}

}  // namespace
}  // namespace seekless::testing
