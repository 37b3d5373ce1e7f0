#include "image/codecs/png_part.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "image/codecs/decoders.h"
#include "image/codecs/png_filters.h"

namespace seekless::image {
namespace {

using FileBytes = std::span<const uint8_t>;

enum PngColourType : uint8_t { kPngGrey = 0, kPngRgb = 2, kPngIndexed = 3, kPngGreyAlpha = 4, kPngRgbAlpha = 6 };

struct PngChunk {
  std::string_view name;
  FileBytes data;
};

// Advances `rest` past its first chunk. Returns nothing if that is cut short or has a wrong checksum.
std::optional<PngChunk> TakePngChunk(FileBytes& rest) {
  constexpr size_t kFrameBytes = 12;  // the length, the name and the checksum
  if (rest.size() < kFrameBytes) return std::nullopt;
  const size_t length = LoadUnsigned(rest.data(), 4, /*big_endian=*/true);
  if (length > rest.size() - kFrameBytes) return std::nullopt;
  const FileBytes named = rest.subspan(4, 4 + length);
  if (crc32_gzip_refl(0, named.data(), named.size()) != LoadUnsigned(&rest[8 + length], 4, /*big_endian=*/true)) {
    return std::nullopt;
  }
  rest = rest.subspan(kFrameBytes + length);
  return PngChunk{AsChars(named.first(4)), named.subspan(4)};
}

class PngPartDecoder : public PartDecoder {
 public:
  bool Decode(FileBytes file, Size size, const Box& box, const TakeStrip& take) override {
    constexpr size_t kBytesToInflateAtOnce = 256 << 10;
    if (!ReadChunks(file, size)) return false;
    const size_t row_bytes = 1 + pixel_bytes_ * size.width;
    if (row_bytes * size.height / kMaxDeflateRatio > file.size() || !StartInflating()) return false;

    const int most_rows = static_cast<int>(std::clamp<size_t>(kBytesToInflateAtOnce / row_bytes, 1, box.bottom));
    filtered_.resize(std::max(filtered_.size(), most_rows * row_bytes + kUnfilterSlackBytes));
    const size_t needed_bytes = pixel_bytes_ * box.right;
    row_.resize(needed_bytes + kUnfilterSlackBytes);
    above_.assign(row_.size(), 0);
    for (int top = 0; top < box.bottom; top += most_rows) {
      const int bottom = std::min(top + most_rows, box.bottom);
      if (!Inflate(std::span(filtered_).first((bottom - top) * row_bytes))) return false;
      const int first_wanted = std::clamp(box.top, top, bottom);
      const Planes strip = strip_.Reset(is_grey() ? 1 : 3, {box.width(), bottom - first_wanted});
      for (int y = top; y < bottom; ++y) {
        if (!UnfilterPngRow(&filtered_[(y - top) * row_bytes], above_.data(), pixel_bytes_, needed_bytes,
                            row_.data())) {
          return false;
        }
        if (y >= first_wanted) SplitRow(&row_[pixel_bytes_ * box.left], strip, y - first_wanted);
        row_.swap(above_);
      }
      if (strip.height == 0) continue;
      if (colour_type_ == kPngIndexed) ExpandPalette(palette_, strip);
      take(strip);
    }
    return true;
  }

 private:
  bool is_grey() const { return colour_type_ == kPngGrey || colour_type_ == kPngGreyAlpha; }

  // Takes only the usual order of chunks, up to the one that ends the file.
  bool ReadChunks(FileBytes file, Size size) {
    constexpr size_t kSignatureBytes = 8;
    FileBytes rest = file.subspan(kSignatureBytes);
    const std::optional<PngChunk> header = TakePngChunk(rest);
    if (!header || header->name != "IHDR" || !ReadHeader(header->data, size)) return false;
    compressed_.clear();
    bool has_palette = false;
    std::string_view previous;
    while (const std::optional<PngChunk> chunk = TakePngChunk(rest)) {
      if (chunk->name == "IEND") return !compressed_.empty() && (has_palette || colour_type_ != kPngIndexed);
      if (chunk->name == "IDAT") {
        if (!compressed_.empty() && previous != "IDAT") return false;
        if (!chunk->data.empty()) compressed_.push_back(chunk->data);
      } else if (chunk->name == "PLTE") {
        if (std::exchange(has_palette, true) || !compressed_.empty() || !ReadPalette(chunk->data)) return false;
      } else if (!IsAncillary(chunk->name)) {
        return false;
      }
      previous = chunk->name;
    }
    return false;
  }

  static bool IsAncillary(std::string_view name) {
    const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
    return is_small(name[0]) &&
           std::ranges::all_of(name, [&](char letter) { return is_small(letter) || (letter >= 'A' && letter <= 'Z'); });
  }

  // The header has the width, the height, the depth, the colour type, and the compression, filter and interlace
  // methods.
  bool ReadHeader(FileBytes header, Size size) {
    constexpr std::array<uint8_t, 7> kPixelBytesByColourType = {1, 0, 3, 1, 2, 0, 4};
    if (header.size() != 13 || header[8] != 8 || header[9] >= kPixelBytesByColourType.size()) return false;
    colour_type_ = header[9];
    pixel_bytes_ = kPixelBytesByColourType[colour_type_];
    const auto number_at = [&](size_t at, int bytes) -> int64_t { return LoadUnsigned(&header[at], bytes, true); };
    return pixel_bytes_ != 0 && number_at(0, 4) == size.width && number_at(4, 4) == size.height &&
           number_at(10, 3) == 0;
  }

  bool ReadPalette(FileBytes colours) {
    if (colours.empty() || colours.size() % 3 != 0 || colours.size() > 3 * palette_.size()) return false;
    palette_ = {};
    for (size_t at = 0; at < colours.size(); ++at) palette_[at / 3][at % 3] = colours[at];
    return true;
  }

  // Passes over zlib's header, which must announce deflate without a dictionary.
  bool StartInflating() {
    FileBytes& first = compressed_.front();
    if (first.size() < 2 || (first[0] & 0x8F) != 8 || (first[1] & 0x20) != 0 || (first[0] << 8 | first[1]) % 31 != 0) {
      return false;
    }
    first = first.subspan(2);
    next_chunk_ = 0;
    isal_inflate_init(&inflater_);
    return true;
  }

  // Fills all of `out`.
  bool Inflate(std::span<uint8_t> out) {
    inflater_.next_out = out.data();
    inflater_.avail_out = static_cast<uint32_t>(out.size());
    do {
      if (inflater_.avail_in == 0 && next_chunk_ < compressed_.size()) {
        const FileBytes chunk = compressed_[next_chunk_++];
        inflater_.next_in = const_cast<uint8_t*>(chunk.data());  // ISA-L only reads it
        inflater_.avail_in = static_cast<uint32_t>(chunk.size());
      }
      if (isal_inflate(&inflater_) != ISAL_DECOMP_OK) return false;
    } while (inflater_.avail_out > 0 && inflater_.avail_in == 0 && next_chunk_ < compressed_.size());
    return inflater_.avail_out == 0;
  }

  void SplitRow(const uint8_t* pixels, const Planes& strip, int y) const {
    uint8_t* const first_plane = strip.Row(0, y);
    if (pixel_bytes_ == 1) {
      std::copy_n(pixels, strip.width, first_plane);
    } else if (pixel_bytes_ == 2) {
      for (ptrdiff_t x = 0, width = strip.width; x < width; ++x) first_plane[x] = pixels[2 * x];
    } else {
      SplitRgbRow(pixels, static_cast<int>(pixel_bytes_), strip, y);
    }
  }

  uint8_t colour_type_ = kPngGrey;
  size_t pixel_bytes_ = 0;
  Palette palette_ = {};
  std::vector<FileBytes> compressed_;  // the data of the IDAT chunks
  size_t next_chunk_ = 0;
  inflate_state inflater_ = {};
  std::vector<uint8_t> filtered_;
  std::vector<uint8_t> row_;
  std::vector<uint8_t> above_;
  PlaneBuffer strip_;
};

}  // namespace

std::unique_ptr<PartDecoder> MakePngPartDecoder() { return std::make_unique<PngPartDecoder>(); }

}  // namespace seekless::image
