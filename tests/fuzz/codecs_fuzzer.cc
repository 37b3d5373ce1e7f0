// The BMP, PNM and EXIF parsers, and our code around libpng, libtiff, libwebp and giflib, for images and masks.
#include <algorithm>
#include <new>

#include "image/codecs/codecs.h"
#include "image/codecs/mask.h"
#include "tests/fuzz/harness.h"
#include "tests/support/files.h"

namespace seekless::fuzz {

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds;
  for (const auto& path : testing::FilesBelow(SEEKLESS_GOLDEN_DIR "/source")) seeds.push_back(testing::ReadFile(path));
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
}

}  // namespace seekless::fuzz
