// What needs no oracle. tests/python/test_formats.py compares the pixels with Pillow's.
#include "image/codecs/codecs.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <thread>

#include "image/codecs/orientation.h"
#include "seekless/error.h"
#include "tests/support/encode_png.h"
#include "tests/support/files.h"

namespace seekless::image {
namespace {

using std::string_literals::operator""s;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::span<const uint8_t> AsFile(const std::string& text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

std::vector<uint8_t> DecodedPixels(std::span<const uint8_t> file) {
  PlaneBuffer buffer;
  const Planes image = DecodeWhole(SniffCodec(file).value(), file, buffer);
  return {image.data, image.data + 3 * image.plane_stride};
}

std::string Little(uint32_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

std::string BmpOfSize(uint32_t width, uint32_t height) {
  return "BM" + std::string(8, 0) + Little(54, 4) + Little(40, 4) + Little(width, 4) + Little(height, 4) +
         Little(1, 2) + Little(24, 2) + std::string(24, 0);
}

// A TIFF directory of 32-bit values.
std::string TiffOfTags(const std::vector<std::pair<int, uint32_t>>& tags) {
  std::string file = "II*\0"s + Little(8, 4) + Little(tags.size(), 2);
  for (const auto& [tag, value] : tags) file += Little(tag, 2) + Little(4, 2) + Little(1, 4) + Little(value, 4);
  return file + Little(0, 4);
}

TEST(CodecsTest, TextIsNoImage) {
  for (const std::string& text : {""s, "P"s, "Photos"s, "P6x"s, "<html>"s, "RIFF....WAVE"s, "\xFF\xD8"s}) {
    EXPECT_EQ(SniffCodec(AsFile(text)), std::nullopt) << text;
  }
}

TEST(CodecsTest, RefusesAFileOfAnotherCodec) {
  PlaneBuffer buffer;
  EXPECT_THROW(DecodeWhole(Codec::kPnm, {}, buffer), CorruptDataError);
  EXPECT_THROW(DecodeWhole(Codec::kPng, AsFile("P1 1 1 0"), buffer), CorruptDataError);
}

TEST(CodecsTest, RefusesTooManyPixels) {
  const std::string gif = "GIF89a\xFF\xFF\xFF\xFF\0\0\0,\0\0\0\0\1\0\1\0\0\2\2\x44\1\0;"s;
  const std::string webp = "RIFF\x12\0\0\0WEBPVP8L\6\0\0\0\x2F\xFF\xFF\xFF\x0F\0"s;
  const std::string png =
      "\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\x4E\x20\0\0\x4E\x20\x08\2\0\0\0\x6C\x12\xD1\x6E\0\0\0\0IDAT"s;
  const std::string tiff = TiffOfTags({{256, 20000}, {257, 20000}, {259, 5}, {262, 1}, {273, 8}, {279, 1}});
  for (const std::string& file : {"P6 20000 20000 255 "s, BmpOfSize(20000, 20000), gif, webp, png, tiff}) {
    EXPECT_THAT([&] { DecodedPixels(AsFile(file)); }, ThrowsMessage<CorruptDataError>(HasSubstr("180 megapixels")));
  }
}

TEST(CodecsTest, RefusesAHeaderWithoutItsPixels) {
  for (const std::string& file : {"P6 13000 13000 255 "s, "P3 2 1 255 1 2 3 4 5  "s, BmpOfSize(13000, 13000)}) {
    EXPECT_THAT([&] { DecodedPixels(AsFile(file)); }, ThrowsMessage<CorruptDataError>(HasSubstr("truncated")));
  }
}

TEST(CodecsTest, ScalesSixteenBitGrey) {
  EXPECT_THAT(DecodedPixels(AsFile("P2 2 1 65535 25700 65535")), ElementsAre(100, 255, 100, 255, 100, 255));
}

TEST(CodecsTest, PngKeepsEveryPixel) {
  using testing::EncodePng;
  std::vector<uint8_t> pixels(3 * 7 * 5);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = i * 37;
  EXPECT_EQ(DecodedPixels(EncodePng(Planes::Dense(pixels.data(), 3, {7, 5}))), pixels);
  EXPECT_THAT(DecodedPixels(EncodePng(Planes::Dense(pixels.data(), 1, {2, 1}))), ElementsAre(0, 37, 0, 37, 0, 37));
}

TEST(CodecsTest, OrientationSixTurnsClockwise) {
  std::vector<uint8_t> stored = {1, 2, 3, 4, 5, 6};
  std::vector<uint8_t> turned(6);
  CopyOriented(Planes::Dense(stored.data(), 1, {3, 2}), 6, Planes::Dense(turned.data(), 1, OrientedSize({3, 2}, 6)));
  EXPECT_THAT(turned, ElementsAre(4, 1, 5, 2, 6, 3));
}

TEST(CodecsTest, CutExifIsHarmless) {
  const std::string exif = "Exif\0\0"s + TiffOfTags({{0x112, 6}});
  const std::string file = "\xFF\xD8\xFF\xE1\0"s + Little(exif.size() + 2, 1) + exif;
  const size_t entry_end = file.size() - 4;
  for (size_t length = 0; length <= file.size(); ++length) {
    EXPECT_EQ(ExifOrientation(Codec::kJpeg, AsFile(file.substr(0, length))), length < entry_end ? 1 : 6) << length;
  }
}

TEST(CodecsTest, TheCostHasTheSizeThatDecodingGives) {
  EXPECT_EQ(CostOfDecoding(Codec::kBmp, AsFile(BmpOfSize(13000, 9000))).size, (Size{13000, 9000}));
  EXPECT_EQ(CostOfDecoding(Codec::kBmp, AsFile(BmpOfSize(20000, 20000))).bytes, 0U);
  const auto images = testing::RealImages();
  if (!images) GTEST_SKIP() << "SEEKLESS_TEST_IMAGES is not set";
  for (const auto& path : testing::FilesBelow(*images / "formats")) {
    const std::vector<uint8_t> file = testing::ReadFile(path);
    const Codec codec = SniffCodec(file).value();
    PlaneBuffer buffer;
    EXPECT_EQ(CostOfDecoding(codec, file).size, DecodeWhole(codec, file, buffer).size()) << path;
  }
}

TEST(CodecsTest, ThreadsDecodeRealFilesAlike) {
  const auto images = testing::RealImages();
  if (!images) GTEST_SKIP() << "SEEKLESS_TEST_IMAGES is not set";
  for (const auto& path : testing::FilesBelow(*images / "formats")) {
    const std::vector<uint8_t> file = testing::ReadFile(path);
    std::vector<uint8_t> theirs;
    std::thread other([&] { theirs = DecodedPixels(file); });
    const std::vector<uint8_t> ours = DecodedPixels(file);
    other.join();
    EXPECT_TRUE(ours == theirs) << path;
  }
}

}  // namespace
}  // namespace seekless::image
