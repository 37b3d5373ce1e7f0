// Windows and OS/2 bitmaps. The format has no reference library.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

enum BmpCompression : uint32_t { kBmpPlain = 0, kBmpRle8 = 1, kBmpRle4 = 2, kBmpBitFields = 3 };

// The offsets of the header's fields in the file. OS/2's header is shorter.
enum BmpOffset : size_t {
  kBmpPixelsOffset = 10,
  kBmpWidth = 18,
  kOs2Height = 20,
  kBmpHeight = 22,
  kOs2Bits = 24,
  kBmpBits = 28,
  kBmpCompression = 30,
  kBmpColours = 46,
  kBmpRedMask = 54,
  kBmpGreenMask = 58,
  kBmpBlueMask = 62,
};

using BmpMasks = std::array<uint32_t, 3>;

struct BmpHeader {
  Size size;
  bool top_down = false;
  int bits = 0;
  uint32_t compression = kBmpPlain;
  BmpMasks masks = {};   // of red, green and blue, for more than 8 bits
  Palette palette = {};  // for 8 bits or fewer
  size_t pixels_at = 0;

  bool indexed() const { return bits <= 8; }
  bool run_length() const { return compression == kBmpRle8 || compression == kBmpRle4; }
  size_t row_bytes() const { return (static_cast<size_t>(size.width) * bits + 31) / 32 * 4; }
};

// Throws unless the file has `bytes` bytes at `at`.
const uint8_t* BmpBytes(std::span<const uint8_t> file, size_t at, size_t bytes) {
  if (at > file.size() || bytes > file.size() - at) throw CorruptDataError("damaged BMP: the file is truncated");
  return file.data() + at;
}

uint32_t BmpField(std::span<const uint8_t> file, size_t at, int bytes) {
  return LoadUnsigned(BmpBytes(file, at, bytes), bytes, false);
}

BmpMasks ReadBmpMasks(std::span<const uint8_t> file, const BmpHeader& header) {
  if (header.compression == kBmpBitFields) {
    const BmpMasks masks = {BmpField(file, kBmpRedMask, 4), BmpField(file, kBmpGreenMask, 4),
                            BmpField(file, kBmpBlueMask, 4)};
    if (std::count(masks.begin(), masks.end(), 0) == 0) return masks;
    if (masks != BmpMasks{}) throw CorruptDataError("unsupported BMP: a colour has no bits");
  }
  return header.bits == 16 ? BmpMasks{0x7C00, 0x3E0, 0x1F} : BmpMasks{0xFF0000, 0xFF00, 0xFF};
}

BmpHeader ReadBmpHeader(std::span<const uint8_t> file) {
  constexpr size_t kFileHeaderBytes = 14;
  const size_t info_bytes = BmpField(file, kFileHeaderBytes, 4);
  const bool os2 = info_bytes == 12;
  if (!os2 && (info_bytes < 40 || info_bytes > 124)) {
    throw CorruptDataError(fmt::format("unsupported BMP: a header of {} bytes", info_bytes));
  }
  BmpHeader header;
  const int64_t height =
      os2 ? int64_t{BmpField(file, kOs2Height, 2)} : static_cast<int32_t>(BmpField(file, kBmpHeight, 4));
  header.size = CheckedImageSize("BMP", BmpField(file, kBmpWidth, os2 ? 2 : 4), std::abs(height));
  header.top_down = height < 0;
  header.bits = static_cast<int>(BmpField(file, os2 ? kOs2Bits : kBmpBits, 2));
  header.compression = os2 ? kBmpPlain : BmpField(file, kBmpCompression, 4);
  const int bits = header.bits;
  const bool whole_bytes = bits == 16 || bits == 24 || bits == 32;
  if (!((header.compression == kBmpPlain && (whole_bytes || bits == 1 || bits == 2 || bits == 4 || bits == 8)) ||
        (header.compression == kBmpRle8 && bits == 8) || (header.compression == kBmpRle4 && bits == 4) ||
        (header.compression == kBmpBitFields && whole_bytes))) {
    throw CorruptDataError(fmt::format("unsupported BMP: compression {} at {} bits a pixel", header.compression, bits));
  }

  size_t tables_end = kFileHeaderBytes + info_bytes;
  if (header.indexed()) {
    const size_t entry_bytes = os2 ? 3 : 4;
    const size_t stated_colours = os2 ? 0 : BmpField(file, kBmpColours, 4);
    const size_t colours = stated_colours != 0 ? stated_colours : size_t{1} << bits;
    for (size_t i = 0; i < std::min(colours, header.palette.size()) && i >> bits == 0; ++i) {
      if (tables_end + (i + 1) * entry_bytes > file.size()) break;
      const uint8_t* entry = file.data() + tables_end + i * entry_bytes;
      header.palette[i] = {entry[2], entry[1], entry[0]};
    }
    tables_end += colours * entry_bytes;
  } else {
    header.masks = ReadBmpMasks(file, header);
    if (header.compression == kBmpBitFields && info_bytes == 40) tables_end += sizeof(BmpMasks);
  }
  // Some writers leave the offset out, or forget to count the palette.
  header.pixels_at = BmpField(file, kBmpPixelsOffset, 4);
  if (header.pixels_at <= kFileHeaderBytes + info_bytes) header.pixels_at = tables_end;
  return header;
}

uint8_t BmpIndex(const uint8_t* packed, size_t i, int bits) {
  return packed[i * bits / 8] >> (8 - bits - i * bits % 8) & ((1 << bits) - 1);
}

void UnpackBmpRow(const uint8_t* row, const BmpHeader& header, const Planes& out, int y) {
  const int width = out.width;
  if (header.indexed()) {
    for (int x = 0; x < width; ++x) out.Row(0, y)[x] = BmpIndex(row, x, header.bits);
    return;
  }
  const size_t step = header.bits / 8;
  for (int channel = 0; channel < 3; ++channel) {
    const int shift = std::countr_zero(header.masks[channel]);
    const uint64_t largest = header.masks[channel] >> shift;
    uint8_t* samples = out.Row(channel, y);
    if (largest == 255 && shift % 8 == 0 && shift < header.bits) {
      for (int x = 0; x < width; ++x) samples[x] = row[x * step + shift / 8];
    } else {
      for (int x = 0; x < width; ++x) {
        samples[x] = (LoadUnsigned(row + x * step, step, false) >> shift & largest) * 255 / largest;
      }
    }
  }
}

// Writes indices to the first plane. Pixels that the codes pass over get index 0.
void DecodeBmpRuns(std::span<const uint8_t> file, const BmpHeader& header, const Planes& out) {
  enum Escape { kEndOfRow = 0, kEndOfImage = 1, kMove = 2 };  // larger ones count literal pixels
  for (int y = 0; y < out.height; ++y) std::fill_n(out.Row(0, y), out.width, 0);
  size_t at = header.pixels_at;
  const auto take = [&](size_t bytes) { return BmpBytes(file, (at += bytes) - bytes, bytes); };
  int x = 0;
  int y = 0;
  while (y < out.height - 1 || (y == out.height - 1 && x < out.width)) {
    const uint8_t* code = take(2);
    if (code[0] != 0) {
      for (int i = 0; i < code[0] && x < out.width; ++i) {
        out.Row(0, y)[x++] = BmpIndex(code + 1, i % (8 / header.bits), header.bits);
      }
    } else if (code[1] == kEndOfRow) {
      x = 0;
      ++y;
    } else if (code[1] == kEndOfImage) {
      return;
    } else if (code[1] == kMove) {
      const uint8_t* distance = take(2);
      x = std::min(x + distance[0], out.width);
      y += distance[1];
    } else {
      const uint8_t* literal = take((code[1] * header.bits + 15) / 16 * 2);
      for (int i = 0; i < code[1] && x < out.width; ++i) out.Row(0, y)[x++] = BmpIndex(literal, i, header.bits);
    }
  }
}

// Gives three planes. Indices fill only the first.
Planes ReadBmpPixels(std::span<const uint8_t> file, const BmpHeader& header, PlaneBuffer& buffer) {
  // The last row may lack its padding.
  const size_t last_row_bytes = (static_cast<size_t>(header.size.width) * header.bits + 7) / 8;
  const uint8_t* rows = BmpBytes(
      file, header.pixels_at, header.run_length() ? 2 : header.row_bytes() * (header.size.height - 1) + last_row_bytes);
  const Planes out = buffer.Reset(3, header.size);
  Planes file_order = out;
  if (!header.top_down) {
    file_order.data = out.Row(0, out.height - 1);
    file_order.row_stride = -out.row_stride;
  }
  if (header.run_length()) {
    DecodeBmpRuns(file, header, file_order);
  } else {
    for (int y = 0; y < out.height; ++y) UnpackBmpRow(rows + y * header.row_bytes(), header, file_order, y);
  }
  return out;
}

std::string_view BeyondPlainBmp(std::span<const uint8_t> file) {
  const BmpHeader header = ReadBmpHeader(file);
  if (!header.indexed()) {
    if (header.bits == 32) return "a fourth byte in each pixel";
    return header.bits == 24 && header.compression == kBmpPlain ? "" : kHoldsOtherDepth;
  }
  // The format has no other way to store grey.
  for (size_t index = 0; index < header.palette.size(); ++index) {
    if (std::ranges::count(header.palette[index], static_cast<uint8_t>(index)) != 3) return kHoldsPalette;
  }
  return {};
}

DecodingCost CostOfBmp(std::span<const uint8_t> file) { return DecodingCost::PerPixel(ReadBmpHeader(file).size, 3); }

Planes DecodeBmp(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const BmpHeader header = ReadBmpHeader(file);
  const Planes out = ReadBmpPixels(file, header, buffer);
  if (header.indexed()) ExpandPalette(header.palette, out);
  return out;
}

Planes DecodeBmpMask(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  BmpHeader header = ReadBmpHeader(file);
  Planes out = ReadBmpPixels(file, header, buffer);
  if (header.indexed()) out.channels = 1;
  const uint32_t alpha_bits = header.bits == 32 ? ~(header.masks[0] | header.masks[1] | header.masks[2]) : 0;
  if (alpha_bits != 0 && IsBlank(out)) {
    PlaneBuffer alpha;
    header.masks.fill(alpha_bits);
    if (!IsBlank(ReadBmpPixels(file, header, alpha))) RefuseMaskInAlpha();
  }
  return OnlyPlaneOfIndices(out);
}

}  // namespace

extern const FileFormat kBmpFormat = {
    .codec = Codec::kBmp,
    .name = "bmp",
    .extensions = ".bmp",
    .begins_file = [](std::string_view head) { return head.starts_with("BM"); },
    .decode_whole = DecodeBmp,
    .cost_of_decoding = CostOfBmp,
    .decode_mask = DecodeBmpMask,
    .beyond_plain_pixels = BeyondPlainBmp,
};

}  // namespace seekless::image
