// The region decoder on any JPEG with any table, as a forged record would give them. It may refuse them or give wrong
// pixels, and nothing worse.
#include <new>

#include "image/decoder.h"
#include "image/jpeg/frame.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/jpeg_inputs.h"
#include "tests/jpeg/samples.h"

namespace seekless::fuzz {

// An input is the table's length in two bytes, the table, and the file.
std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds;
  for (const Buffer& file : SeedJpegs()) {
    const Buffer table = testing::MakeEntryTable(file, 1 + static_cast<int>(seeds.size() % 3));
    Buffer& seed = seeds.emplace_back();
    format::Put<uint16_t>(seed, table.size());
    format::PutBytes(seed, table);
    format::PutBytes(seed, file);
  }
  return seeds;
}

void Fuzz(Bytes input) {
  internal::Random random({format::Checksum(input)});
  UseRandomSimdTarget(random);
  try {
    format::ByteReader in(input);
    // Copies, so that a sanitizer sees a read beyond either.
    const Buffer table = ToBuffer(in.Take(in.Get<uint16_t>()));
    const Buffer file = ToBuffer(input.subspan(2 + table.size()));
    const std::optional<image::Frame> frame = image::ParseFrame(file);
    if (!frame || table.empty()) return;

    LimitAllocations(kJpegAllocationBytes);
    const image::EncodedImage image = {.size = frame->size, .data = file, .entry_points = table};
    image::Decoder decoder;
    const Box box = testing::RandomBox(random, image.size);
    decoder.Decode(image, box, testing::Pixels(3, box.size()).planes());
    const image::Resampling resampling = testing::RandomResampling(random, image.size, 20);
    if (int64_t{image.size.width} * image.size.height > kJpegAllocationBytes) return;
    const auto reducing_gap = random.Below(2) == 0 ? std::optional(1.0) : std::nullopt;
    decoder.Render(image, resampling, testing::Pixels(3, resampling.window.size()).planes(), reducing_gap);
  } catch (const CorruptDataError&) {
  } catch (const std::bad_alloc&) {
  }
}

}  // namespace seekless::fuzz
