#include "image/jpeg/indexer.h"

#include <algorithm>

#include "image/jpeg/libjpeg.h"

namespace seekless::image {
namespace {

// A pack is to be at most 2% larger than its files, and a record has other costs too.
size_t TableBudget(size_t file_bytes) {
  constexpr size_t kRecordBytes = 160;
  constexpr size_t kThousandths = 19;
  return std::max(file_bytes * kThousandths / 1000, kRecordBytes) - kRecordBytes;
}

bool HasPixels(YccRegion& region, const Planes& expected) {
  for (int top = 0; top < expected.height;) {
    const Planes strip = region.NextStrip();
    for (int c = 0; c < expected.channels; ++c) {
      for (int y = 0; y < strip.height; ++y) {
        const uint8_t* row = strip.Row(std::min(c, strip.channels - 1), y);
        if (!std::equal(row, row + strip.width, expected.Row(c, top + y))) return false;
      }
    }
    top += strip.height;
  }
  return true;
}

}  // namespace

Planes JpegIndexer::Index(std::span<const uint8_t> file, Proof proof, RegionDecoder& decoder, PlaneBuffer& buffer,
                          std::vector<uint8_t>& table) {
  table.clear();
  const std::optional<Frame> frame = ParseFrame(file);
  const std::span<const EntryPoint> mcus = frame ? walker_.Walk(*frame) : std::span<const EntryPoint>();
  if (mcus.empty()) return DecodeJpeg(file, buffer);

  EntryTable::Write(*frame, mcus, EntryTable::ChooseSpacing(*frame, mcus, TableBudget(file.size())), table);
  // The walk has checked every code and bounded every block, so the decoders can only disagree about what is around it.
  if (proof == Proof::kWhereInDoubt && walker_.was_tidy() && HasUsualHeader(file)) {
    return {.width = frame->size.width, .height = frame->size.height};
  }
  const Planes expected = DecodeJpeg(file, buffer, HuffmanCodes::kAlreadyChecked);
  const Box whole{0, 0, frame->size.width, frame->size.height};
  if (expected.size() != frame->size ||
      !HasPixels(decoder.Decode(*frame, EntryTable(*frame, table), whole), expected)) {
    table.clear();
  }
  return expected;
}

}  // namespace seekless::image
