// JPEG headers and scans. Wherever the converter would take a file for the fast path, each box of it must decode as in
// libjpeg-turbo.
#include <new>

#include "image/codecs/codecs.h"
#include "image/decoder.h"
#include "image/jpeg/frame.h"
#include "image/jpeg/libjpeg.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/jpeg_inputs.h"
#include "tests/fuzz/parts.h"
#include "tests/jpeg/samples.h"

namespace seekless::fuzz {
namespace {

void CompareBoxes(image::Decoder& decoder, const image::EncodedImage& image, internal::Random& random) {
  image::PlaneBuffer buffer;
  const image::Planes expected = image::DecodeJpeg(image.data, buffer);
  // The converter's own choice of spacing leaves a small file one entry a row.
  const Buffer dense_table = testing::MakeEntryTable(image.data, testing::Between(random, 1, 3));
  for (const Bytes table : {image.entry_points, Bytes(dense_table)}) {
    const Box box = testing::RandomBox(random, image.size);
    const testing::Pixels actual(3, box.size());
    decoder.Decode({.size = image.size, .data = image.data, .entry_points = table}, box, actual.planes());
    const ::testing::AssertionResult same = testing::SamePixels(actual.planes(), expected.Crop(box));
    Require(static_cast<bool>(same), same.message());
  }
}

// The converter checks the result as it would any file, and takes an error there for the source's.
void Rewrite(image::Decoder& decoder, const image::EncodedImage& image) {
  const Buffer rewritten = image::RewriteJpeg(image.data);
  if (!image::ParseFrame(rewritten)) return;
  Buffer entry_points;
  Require(decoder.Inspect(rewritten, entry_points).size == image.size, "rewriting changed the size");
}

}  // namespace

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds = SeedJpegs();
  internal::Random random({2});
  for (int i = 0; i < 12; ++i) {
    testing::JpegRecipe recipe = testing::RandomRecipe(random, 40);
    recipe.progressive = true;
    seeds.push_back(testing::MakeJpeg(random, recipe));
  }
  return seeds;
}

void Fuzz(Bytes input) {
  if (!format::AsText(input).starts_with("\xFF\xD8")) return;
  internal::Random random({format::Checksum(input)});
  UseRandomSimdTarget(random);
  LimitAllocations(kJpegAllocationBytes);
  CompareBoxWithWhole(Codec::kJpeg, input);
  LimitAllocations(SIZE_MAX);
  image::Decoder decoder;
  Buffer entry_points;
  image::EncodedImage image;
  try {
    LimitAllocations(kJpegAllocationBytes);
    image = decoder.Inspect(input, entry_points);
  } catch (const CorruptDataError&) {
    return;
  } catch (const std::bad_alloc&) {
    return;
  }
  LimitAllocations(SIZE_MAX);
  // The converter has not decoded a tidy file. An error here, or another table, means that it should have.
  Buffer proved_entry_points;
  decoder.Inspect(input, proved_entry_points, image::Proof::kAlways);
  Require(entry_points == proved_entry_points, "the file was accepted, but the two decoders differ on it");
  if (!entry_points.empty()) CompareBoxes(decoder, image, random);
  if (entry_points.empty()) Rewrite(decoder, image);
}

}  // namespace seekless::fuzz
