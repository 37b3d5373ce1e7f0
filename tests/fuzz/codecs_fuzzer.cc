// The BMP, PNM and EXIF parsers, and our code around libpng, libtiff, libwebp and giflib, for images and masks.
#include <webp/encode.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <numeric>

#include "image/codecs/codecs.h"
#include "image/codecs/decoders.h"
#include "image/codecs/mask.h"
#include "image/codecs/tiled_bands.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/parts.h"
#include "tests/support/files.h"

namespace seekless::fuzz {
namespace {

// Otherwise no change to a PNG would get further than its checksums.
Buffer WithRightChecksums(Bytes png) {
  Buffer file(png.begin(), png.end());
  for (size_t at = 8; at + 12 <= file.size();) {
    const size_t length = image::LoadUnsigned(&file[at], 4, /*big_endian=*/true);
    if (length > file.size() - at - 12) break;
    const auto checksum = crc32_z(0, &file[at + 4], 4 + length);
    at += 8 + length;
    for (const int shift : {24, 16, 8, 0}) file[at++] = static_cast<uint8_t>(checksum >> shift);
  }
  return file;
}

Buffer LossyWebp() {
  constexpr Size kSize{37, 35};
  internal::Random random({1});
  const testing::Pixels rgb(1, {3 * kSize.width, kSize.height});
  testing::PaintRandomPicture(random, rgb.planes());
  uint8_t* bytes = nullptr;
  const size_t count = WebPEncodeRGB(rgb.planes().data, kSize.width, kSize.height, 3 * kSize.width, 50, &bytes);
  Buffer file(bytes, bytes + count);
  WebPFree(bytes);
  return file;
}

}  // namespace

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds = {LossyWebp()};
  for (const auto& path : testing::FilesBelow(SEEKLESS_GOLDEN_DIR "/source")) seeds.push_back(testing::ReadFile(path));
  for (const DataType dtype : {DataType::kUint8, DataType::kUint16, DataType::kFloat32}) {
    const image::BandInfo info = {.type = {2, dtype}, .is_rgb = false, .is_deep = true};
    image::PlaneBuffer buffer;
    const image::Bands bands = image::Bands::In(buffer, info.type, {9, 5});
    std::iota(bands.bytes.data, bands.bytes.Row(2, 0), uint8_t{0});
    seeds.push_back(image::EncodeTiledBands(bands, info));
    seeds.push_back(image::FileOfBands(bands, info, {}));
  }
  return seeds;
}

void Fuzz(Bytes input) {
  for (const Codec codec : {Codec::kJpeg, Codec::kPng, Codec::kWebp}) {
    const int orientation = image::ExifOrientation(codec, input);
    Require(orientation >= 1 && orientation <= 8, "the orientation is one of eight");
  }
  const std::optional<Codec> codec = image::SniffCodec(input);
  if (!codec || codec == Codec::kJpeg) return;
  LimitAllocations(1 << 20);
  CompareBoxWithWhole(*codec, input);
  if (codec == Codec::kPng && input.size() < 1 << 20) CompareBoxWithWhole(*codec, WithRightChecksums(input));
  try {
    image::PlaneBuffer buffer;
    Require(image::DecodeMask(input, buffer).size() == image::CostOfDecoding(*codec, input).size,
            "a mask has its header's size");
  } catch (const CorruptDataError&) {
  } catch (const std::bad_alloc&) {
  }
  try {
    image::PlaneBuffer fresh;
    const image::Planes first = image::DecodeWhole(*codec, input, fresh);
    image::PlaneBuffer used;
    std::fill_n(used.Reset(3, first.size()).data, 3 * first.plane_stride, 0xAA);
    const image::Planes second = image::DecodeWhole(*codec, input, used);
    Require(std::equal(first.data, first.data + 3 * first.plane_stride, second.data), "every pixel is written");
  } catch (const CorruptDataError&) {
  } catch (const std::bad_alloc&) {
  }
  try {
    const image::BandInfo info = image::DescribeBands(*codec, input);
    if (info.is_plain() || !info.obstacle.empty()) return;
    image::PlaneBuffer buffer;
    const image::Bands bands = image::DecodeBands(*codec, input, buffer);
    const Buffer tiles = image::EncodeTiledBands(bands, {.type = bands.type(), .is_rgb = false});
    image::PlaneBuffer other;
    const image::Planes again = image::DecodeBands(Codec::kTiledBands, tiles, other).bytes;
    Require(std::equal(again.data, again.Row(again.channels, 0), bands.bytes.data), "tiles keep every band and bit");
  } catch (const CorruptDataError&) {
  } catch (const std::bad_alloc&) {
  }
}

}  // namespace seekless::fuzz
