// Tiled images, as files and as pixels to encode, and in records that are read piece by piece.
#include <algorithm>
#include <new>

#include "format/pieces.h"
#include "format/record.h"
#include "image/codecs/codecs.h"
#include "image/codecs/tiled_image.h"
#include "tests/fuzz/harness.h"

namespace seekless::fuzz {
namespace {

bool AreEqual(const image::Planes& a, const image::Planes& b) {
  return std::equal(a.data, a.Row(a.channels, 0), b.data);
}

void EncodeAsPixels(Bytes input) {
  const int width = 1 + input[0];
  const int height = static_cast<int>(input.size() / 3 / width);
  if (height == 0) return;
  image::PlaneBuffer buffer;
  image::PlaneBuffer decoded;
  const image::Planes pixels = buffer.Reset(3, {width, height});
  std::copy_n(input.begin(), 3 * pixels.plane_stride, pixels.data);
  Require(AreEqual(pixels, image::DecodeWhole(Codec::kTiles, image::EncodeTiledImage(pixels), decoded)), "no loss");
}

// What was not fetched stays zero, so a decoder that touches it gives other pixels or an error.
void DecodeAsFile(Bytes input) {
  const image::TiledImage whole(input);
  const Size size = whole.size();
  const Box box{size.width / 2, size.height / 2, size.width, size.height};
  image::TileDecoder decoder;
  image::PlaneBuffer first;
  image::PlaneBuffer second;
  const image::Planes expected = whole.Decode(box, decoder, first);
  Buffer memory(input.size());
  const image::FetchBytes fetch = [&](Bytes part) {
    std::copy_n(input.begin() + (part.data() - memory.data()), part.size(),
                memory.begin() + (part.data() - memory.data()));
  };
  try {
    Require(AreEqual(expected, image::TiledImage(memory, &fetch).Decode(box, decoder, second)), "it fetches first");
  } catch (const CorruptDataError& error) {
    Require(false, error.what());
  }
}

void ReadAsRecord(Bytes input) {
  Buffer memory(input.size());
  const format::PartialRecord partial(memory, {}, [&](uint64_t offset, std::span<uint8_t> out) {
    std::copy_n(input.begin() + offset, out.size(), out.begin());
  });
  Require(partial.is_partial() || std::ranges::equal(memory, input), "a record without pieces is read whole");
}

}  // namespace

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds;
  for (const int planes : {1, 3}) {
    Buffer pixels(planes * 140 * 70);
    for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = i % 140 < 128 ? i / 140 : i * i / 700;
    seeds.push_back(image::EncodeTiledImage(image::Planes::Dense(pixels.data(), planes, {140, 70})));
  }
  Buffer record;
  format::EncodeRecord({.codec = Codec::kTiles, .size = {140, 70}, .data = seeds[0]}, {}, record);
  seeds.push_back(record);
  return seeds;
}

void Fuzz(Bytes input) {
  if (input.empty()) return;
  EncodeAsPixels(input);
  ReadAsRecord(input);
  LimitAllocations(1 << 22);
  try {
    DecodeAsFile(input);
  } catch (const CorruptDataError&) {
  } catch (const std::bad_alloc&) {
  }
}

}  // namespace seekless::fuzz
