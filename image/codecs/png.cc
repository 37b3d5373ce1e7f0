#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <new>
#include <string>
#include <vector>

#include "image/codecs/png_part.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

class PngReader {
 public:
  explicit PngReader(std::span<const uint8_t> file) : rest_(file) {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, OnError, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) {
      png_destroy_read_struct(&png, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png, this, OnRead);
  }
  PngReader(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  // Turns libpng's errors into exceptions. They leave `calls` by longjmp, so it must own nothing.
  template <typename Calls>
  void Run(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) throw CorruptDataError(std::string("damaged PNG: ") + cause_);
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  [[noreturn]] static void OnError(png_structp png, png_const_charp cause) {
    auto* self = static_cast<PngReader*>(png_get_error_ptr(png));
    std::snprintf(self->cause_, sizeof(self->cause_), "%s", cause);
    png_longjmp(png, 1);
  }

  static void OnRead(png_structp png, png_bytep out, size_t bytes) {
    std::span<const uint8_t>& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (bytes > rest.size()) png_error(png, "the file is truncated");
    std::memcpy(out, rest.data(), bytes);
    rest = rest.subspan(bytes);
  }

  std::span<const uint8_t> rest_;
  char cause_[128] = {};
};

// Pillow drops alpha without blending, ignores gamma, and keeps the high byte of 16-bit colour.
void AskPngForRgb(png_structp png, png_infop info) {
  if (png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY) {
    png_set_scale_16(png);
  } else {
    png_set_strip_16(png);
  }
  png_set_expand(png);
  png_set_gray_to_rgb(png);
  png_set_strip_alpha(png);
}

Size ReadPngHeader(PngReader& reader, size_t file_bytes) {
  reader.Run([&] {
    png_set_user_limits(reader.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(reader.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // inflates no text or profile
    png_read_info(reader.png, reader.info);
  });
  const Size size = CheckedImageSize("PNG", png_get_image_width(reader.png, reader.info),
                                     png_get_image_height(reader.png, reader.info));
  if (png_get_rowbytes(reader.png, reader.info) * size.height / kMaxDeflateRatio > file_bytes) {
    throw CorruptDataError("damaged PNG: the file is truncated");
  }
  return size;
}

// Gives `take` each row, as libpng's transformations leave it, and its number.
template <typename Take>
void ReadPngRows(PngReader& reader, int height, const Take& take) {
  int passes = 1;
  reader.Run([&] {
    passes = png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);
  });
  // The passes of an interlaced image add to rows that earlier ones began. Otherwise one row serves for all.
  const size_t row_bytes = png_get_rowbytes(reader.png, reader.info);
  const size_t row_stride = passes > 1 ? row_bytes : 0;
  std::vector<uint8_t> rows(row_bytes + row_stride * (height - 1));
  reader.Run([&] {
    for (int pass = 1; pass <= passes; ++pass) {
      for (int y = 0; y < height; ++y) {
        uint8_t* row = rows.data() + y * row_stride;
        png_read_row(reader.png, row, nullptr);
        if (pass == passes) take(row, y);
      }
    }
  });
}

DecodingCost CostOfPng(std::span<const uint8_t> file) {
  constexpr uint64_t kRowBytesPerColumn = 2 * 8 + 3;  // two rows of libpng's, at up to 64 bits a pixel, and ours
  PngReader reader(file);
  const Size size = ReadPngHeader(reader, file.size());
  const bool interlaced = png_get_interlace_type(reader.png, reader.info) != PNG_INTERLACE_NONE;
  DecodingCost cost = DecodingCost::PerPixel(size, interlaced ? 6 : 3);
  cost.bytes += kRowBytesPerColumn * size.width;
  return cost;
}

Planes DecodePng(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  PngReader reader(file);
  const Size size = ReadPngHeader(reader, file.size());
  reader.Run([&] { AskPngForRgb(reader.png, reader.info); });
  const Planes out = buffer.Reset(3, size);
  ReadPngRows(reader, size.height, [&](const uint8_t* row, int y) { SplitRgbRow(row, 3, out, y); });
  return out;
}

Planes DecodePngMask(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  PngReader reader(file);
  const Size size = ReadPngHeader(reader, file.size());
  const int depth = png_get_bit_depth(reader.png, reader.info) == 16 ? 2 : 1;
  const int step = depth * png_get_channels(reader.png, reader.info);
  const bool is_rgb = png_get_channels(reader.png, reader.info) >= 3;
  reader.Run([&] { png_set_packing(reader.png); });  // a byte for each pixel, without scaling
  const Planes out = buffer.Reset(depth, size);
  const bool has_alpha = png_get_channels(reader.png, reader.info) % 2 == 0;
  bool is_grey = true;
  bool is_red = true;
  bool alpha_varies = false;
  std::array<uint8_t, 2> first_alpha = {};
  ReadPngRows(reader, size.height, [&](const uint8_t* row, int y) {
    for (int plane = 0; plane < depth; ++plane) {
      const uint8_t* const samples = row + depth - 1 - plane;  // PNG has the high byte first
      uint8_t* const indices = out.Row(plane, y);
      const ptrdiff_t width = size.width;
      for (ptrdiff_t x = 0; x < width; ++x) indices[x] = samples[x * step];
      for (ptrdiff_t x = 0; is_rgb && x < width; ++x) {
        const uint8_t green = samples[x * step + depth];
        const uint8_t blue = samples[x * step + 2 * depth];
        is_grey &= green == indices[x] && blue == indices[x];
        is_red &= green == 0 && blue == 0;
      }
      const uint8_t* const alpha = samples + step - depth;
      if (y == 0) first_alpha[plane] = alpha[0];
      for (ptrdiff_t x = 0; has_alpha && x < width; ++x) alpha_varies |= alpha[x * step] != first_alpha[plane];
    }
  });
  if (!is_grey && !is_red) RefuseColoursAsMask();
  if (alpha_varies && IsBlank(out)) RefuseMaskInAlpha();
  return out;
}

constexpr size_t kPngDepthAt = 24;  // the colour type follows

// What the file holds that is in none of its bands.
std::string_view BeyondPngBands(std::span<const uint8_t> file) {
  constexpr size_t kFirstChunkAt = 8;
  constexpr size_t kChunkFrameBytes = 12;
  for (size_t at = kFirstChunkAt; at + kChunkFrameBytes <= file.size();
       at += kChunkFrameBytes + LoadUnsigned(&file[at], 4, /*big_endian=*/true)) {
    const std::string_view type = AsChars(file.subspan(at + 4, 4));
    if (type == "tRNS") return kHoldsTransparency;
    if (type == "acTL") return kHoldsFurtherImages;
  }
  return {};
}

std::string_view BeyondPlainPng(std::span<const uint8_t> file) {
  if ((file[kPngDepthAt + 1] & PNG_COLOR_MASK_PALETTE) != 0) return kHoldsPalette;
  if (file[kPngDepthAt] != 8) return kHoldsOtherDepth;
  if ((file[kPngDepthAt + 1] & PNG_COLOR_MASK_ALPHA) != 0) return kHoldsTransparency;
  return BeyondPngBands(file);
}

BandInfo DescribePngBands(std::span<const uint8_t> file) {
  if (file.size() <= kPngDepthAt + 1) throw CorruptDataError("damaged PNG: the file is truncated");
  const int colour = file[kPngDepthAt + 1];
  if ((colour & PNG_COLOR_MASK_PALETTE) != 0) return {};
  const int bands = ((colour & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + ((colour & PNG_COLOR_MASK_ALPHA) != 0 ? 1 : 0);
  BandInfo info = BandInfo::OfPicture(bands, file[kPngDepthAt] == 16);
  info.is_whole = info.is_plain() || BeyondPngBands(file).empty();
  return info;
}

Bands DecodePngBands(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  PngReader reader(file);
  const Size size = ReadPngHeader(reader, file.size());
  const int depth = png_get_bit_depth(reader.png, reader.info);
  if (depth < 8) throw CorruptDataError("damaged PNG: it does not begin with its header");
  reader.Run([&] { png_set_swap(reader.png); });
  const Bands out =
      Bands::In(buffer, BandInfo::OfPicture(png_get_channels(reader.png, reader.info), depth == 16).type, size);
  ReadPngRows(reader, size.height, [&](const uint8_t* row, int y) { SplitBands(row, out, y); });
  return out;
}

// A chunk is a length, a name, the data and a checksum.
ImageMetadata PngMetadata(std::string_view file) {
  ImageMetadata found;
  for (size_t at = 8; at < file.size() && Clipped(file, at + 4, 4) != "IEND";) {
    const std::string_view name = Clipped(file, at + 4, 4);
    const std::string_view data = Clipped(file, at + 8, NumberAt(file, at, 4, true));
    if (name == "eXIf") found.exif = data;
    if ((name == "iTXt" || name == "tEXt") && data.starts_with("XML:com.adobe.xmp")) found.xmp = data;
    at += 12 + data.size();
  }
  return found;
}

}  // namespace

extern const FileFormat kPngFormat = {
    .codec = Codec::kPng,
    .name = "png",
    .extensions = ".png",
    .begins_file = [](std::string_view head) { return head.starts_with("\x89PNG\r\n\x1A\n"); },
    .decode_whole = DecodePng,
    .cost_of_decoding = CostOfPng,
    .decode_mask = DecodePngMask,
    .beyond_plain_pixels = BeyondPlainPng,
    .find_metadata = PngMetadata,
    .make_part_decoder = MakePngPartDecoder,
    .describe_bands = DescribePngBands,
    .decode_bands = DecodePngBands,
};

}  // namespace seekless::image
