// libtiff decompresses. The samples become RGB here, because its own conversion blends alpha and rounds unlike Pillow.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "image/codecs/decoders.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiff_bands.h"
#include "image/codecs/tiff_file.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

struct TiffSamples {
  int photometric = 0;
  int bits = 0;
  int format = SAMPLEFORMAT_UINT;
  int per_pixel = 0;
  bool planar = false;
  bool premultiplied = false;
  int index_byte = -1;  // for a mask: which byte of each number to take, as it is
  int skipped = 0;      // how many of a pixel's samples come before those to read

  bool grey() const { return photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE; }
  // How many of a pixel's samples bear on its colour.
  int used() const {
    if (photometric == PHOTOMETRIC_RGB) return premultiplied ? 4 : 3;
    return photometric == PHOTOMETRIC_SEPARATED ? 4 : 1;
  }
};

TiffSamples DescribeTiffSamples(const TiffFile& tiff) {
  TiffSamples samples = {.photometric = tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC),
                         .bits = tiff.Field<uint16_t>(TIFFTAG_BITSPERSAMPLE),
                         .format = tiff.Field<uint16_t>(TIFFTAG_SAMPLEFORMAT),
                         .per_pixel = tiff.Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
                         .planar = tiff.Field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE};
  uint16_t extra_count = 0;
  uint16_t* extras = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  samples.premultiplied = extra_count > 0 && extras[0] == EXTRASAMPLE_ASSOCALPHA;
  if (samples.photometric == PHOTOMETRIC_YCBCR && samples.per_pixel == 1) {
    samples.photometric = PHOTOMETRIC_MINISBLACK;
  } else if (samples.photometric == PHOTOMETRIC_YCBCR && !samples.planar &&
             tiff.Field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    samples.photometric = PHOTOMETRIC_RGB;
  }
  return samples;
}

void CheckTiffSamples(const TiffSamples& samples) {
  const bool whole = samples.format != SAMPLEFORMAT_IEEEFP && samples.format <= SAMPLEFORMAT_VOID;
  const bool known_depth =
      samples.grey() || samples.photometric == PHOTOMETRIC_RGB
          ? (whole && samples.bits <= 16) || (samples.bits == 32 && samples.format <= SAMPLEFORMAT_IEEEFP)
      : samples.photometric == PHOTOMETRIC_PALETTE ? whole && samples.bits <= 8
                                                   : whole && samples.bits <= 16;
  if (!known_depth || samples.bits == 0 || samples.per_pixel < samples.used() || samples.per_pixel > kMaxBands) {
    throw CorruptDataError(fmt::format("unsupported TIFF: colour model {} with {} samples of {} bits in format {}",
                                       samples.photometric, samples.per_pixel, samples.bits, samples.format));
  }
}

template <typename T>
T TiffWord(const uint8_t* row, size_t i) {
  T word;
  std::memcpy(&word, row + i * sizeof(T), sizeof(T));
  return word;
}

// Sample `i` of a row as a level or a palette index. Floats, signed and 32-bit numbers have no natural range, and are
// clipped as in Pillow.
uint8_t TiffLevel(const TiffSamples& samples, const uint8_t* row, size_t i) {
  if (samples.bits == 8) return row[i];
  if (samples.format == SAMPLEFORMAT_IEEEFP) {
    const auto value = TiffWord<float>(row, i);
    return value > 0 ? static_cast<uint8_t>(std::min(value, 255.0f)) : 0;
  }
  if (samples.bits == 32) return std::clamp(TiffWord<int32_t>(row, i), 0, 255);
  uint32_t value = 0;
  if (samples.bits == 16) {
    if (samples.format == SAMPLEFORMAT_INT) return std::clamp<int>(TiffWord<int16_t>(row, i), 0, 255);
    value = TiffWord<uint16_t>(row, i);
    if (!samples.grey() && samples.index_byte < 0) return value >> 8;
  } else {
    for (size_t bit = i * samples.bits; bit < (i + 1) * samples.bits; ++bit) {
      value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    }
  }
  if (samples.index_byte >= 0) return value >> 8 * samples.index_byte;
  const uint32_t largest = (1u << samples.bits) - 1;
  return samples.photometric == PHOTOMETRIC_PALETTE ? value : (value * 255 + largest / 2) / largest;
}

// Fills one plane of `out` for each sample that is used.
void ReadTiffSamples(const TiffFile& tiff, const TiffSamples& samples, Size chunk, const Planes& out) {
  const bool tiled = TIFFIsTiled(tiff.get());
  const int interleaved = samples.planar ? 1 : samples.per_pixel;
  const size_t row_bytes = (static_cast<size_t>(chunk.width) * interleaved * samples.bits + 7) / 8;
  std::vector<uint8_t> bytes(row_bytes * chunk.height);
  const auto read = [&](const Box& box, int plane) {
    ReadTiffChunk(tiff, box, plane, std::span(bytes).first(tiled ? bytes.size() : row_bytes * box.height()));
  };
  for (int top = 0; top < out.height; top += chunk.height) {
    for (int left = 0; left < out.width; left += chunk.width) {
      const Box box = {left, top, std::min(left + chunk.width, out.width), std::min(top + chunk.height, out.height)};
      for (int channel = 0; channel < samples.used(); ++channel) {
        if (samples.planar || channel == 0) read(box, samples.planar ? samples.skipped + channel : 0);
        const size_t first = samples.planar ? 0 : samples.skipped + channel;
        for (int y = 0; y < box.height(); ++y) {
          uint8_t* levels = out.Row(channel, top + y) + left;
          for (int x = 0; x < box.width(); ++x) {
            levels[x] = TiffLevel(samples, bytes.data() + y * row_bytes, first + static_cast<size_t>(x) * interleaved);
          }
        }
      }
    }
  }
}

Palette TiffPalette(const TiffFile& tiff, int bits) {
  uint16_t* levels[3] = {};
  if (!TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &levels[0], &levels[1], &levels[2])) tiff.Fail();
  Palette palette = {};
  for (int i = 0; i < 1 << bits; ++i) {
    for (int channel = 0; channel < 3; ++channel) palette[i][channel] = levels[channel][i] >> 8;
  }
  return palette;
}

// Turns the dense planes that ReadTiffSamples filled into red, green and blue.
void TiffSamplesToRgb(const TiffFile& tiff, const TiffSamples& samples, const Planes& image) {
  uint8_t* const first = image.data;
  const ptrdiff_t pixels = image.plane_stride;
  const auto combine_with_fourth = [&](auto combine) {
    for (uint8_t* plane = first; plane < first + 3 * pixels; plane += pixels) {
      std::transform(plane, plane + pixels, first + 3 * pixels, plane, combine);
    }
  };
  if (samples.grey()) {
    if (samples.photometric == PHOTOMETRIC_MINISWHITE && samples.format != SAMPLEFORMAT_IEEEFP) {
      std::transform(first, first + pixels, first, [](uint8_t level) { return 255 - level; });
    }
    ExpandGrey(image);
  } else if (samples.photometric == PHOTOMETRIC_PALETTE) {
    ExpandPalette(TiffPalette(tiff, samples.bits), image);
  } else if (samples.photometric == PHOTOMETRIC_SEPARATED) {
    combine_with_fourth([](int ink, int black) { return 255 - black - (ink * (255 - black) + 127) / 255; });
  } else if (samples.premultiplied) {
    combine_with_fourth([](int level, int alpha) { return alpha == 0 ? 0 : std::min(level * 255 / alpha, 255); });
  }
}

// YCbCr, Lab and the like are left to libtiff.
Planes ConvertWithLibtiff(const TiffFile& tiff, Size size, PlaneBuffer& buffer) {
  std::vector<uint32_t> abgr(static_cast<size_t>(size.width) * size.height);
  const int as_stored = tiff.Field<uint16_t>(TIFFTAG_ORIENTATION);
  if (!TIFFReadRGBAImageOriented(tiff.get(), size.width, size.height, abgr.data(), as_stored, 1)) tiff.Fail();
  const Planes out = buffer.Reset(3, size);
  for (int channel = 0; channel < 3; ++channel) {
    std::transform(abgr.begin(), abgr.end(), out.Row(channel, 0), [&](uint32_t pixel) { return pixel >> 8 * channel; });
  }
  return out;
}

struct TiffLayout {
  Size size;
  Size chunk;
  TiffSamples samples;

  int64_t chunk_bytes() const { return int64_t{chunk.width} * chunk.height * samples.per_pixel * samples.bits / 8; }
  bool left_to_libtiff() const {
    return samples.photometric > PHOTOMETRIC_SEPARATED || samples.photometric == PHOTOMETRIC_MASK;
  }
};

TiffLayout ReadTiffLayout(const TiffFile& tiff) {
  const Size size =
      CheckedImageSize("TIFF", tiff.Field<uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.Field<uint32_t>(TIFFTAG_IMAGELENGTH));
  const TiffLayout layout{size, TiffChunkSize(tiff, size), DescribeTiffSamples(tiff)};
  CheckTiffSamples(layout.samples);
  CheckTiffChunkBytes(layout.chunk_bytes());
  return layout;
}

Planes DecodeTiffAsStored(const TiffFile& tiff, PlaneBuffer& buffer) {
  const TiffLayout layout = ReadTiffLayout(tiff);
  if (layout.left_to_libtiff()) return ConvertWithLibtiff(tiff, layout.size, buffer);
  Planes out = buffer.Reset(std::max(3, layout.samples.used()), layout.size);
  ReadTiffSamples(tiff, layout.samples, layout.chunk, out);
  TiffSamplesToRgb(tiff, layout.samples, out);
  out.channels = 3;
  return out;
}

Planes DecodeTiffMaskAsStored(const TiffFile& tiff, PlaneBuffer& buffer) {
  const int compression = tiff.Field<uint16_t>(TIFFTAG_COMPRESSION);
  if (compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG) RefuseJpegAsMask();
  const TiffLayout layout = ReadTiffLayout(tiff);
  TiffSamples samples = layout.samples;
  if (layout.left_to_libtiff() || samples.used() > 3) RefuseColoursAsMask();
  if (samples.bits > 16 || (samples.format != SAMPLEFORMAT_UINT && samples.format != SAMPLEFORMAT_VOID)) {
    throw CorruptDataError("a mask must hold unsigned whole numbers of at most 16 bits");
  }
  // Each byte is read into planes of its own, over the spare ones of the byte before.
  const int depth = samples.bits > 8 ? 2 : 1;
  Planes out = buffer.Reset(depth - 1 + samples.used(), layout.size);
  for (samples.index_byte = 0; samples.index_byte < depth; ++samples.index_byte) {
    const Planes planes = Planes::Dense(out.Row(samples.index_byte, 0), samples.used(), layout.size);
    ReadTiffSamples(tiff, samples, layout.chunk, planes);
    OnlyPlaneOfIndices(planes);
    if (samples.photometric != PHOTOMETRIC_MINISWHITE) continue;
    const auto white = static_cast<uint8_t>(((1u << samples.bits) - 1) >> 8 * samples.index_byte);
    std::transform(planes.data, planes.Row(1, 0), planes.data, [&](uint8_t level) { return white - level; });
  }
  out.channels = depth;
  if (samples.per_pixel > samples.used() && IsBlank(out)) {
    samples.skipped = samples.used();
    samples.photometric = PHOTOMETRIC_MINISBLACK;
    samples.index_byte = 0;
    PlaneBuffer alpha_buffer;
    const Planes alpha = alpha_buffer.Reset(1, layout.size);
    ReadTiffSamples(tiff, samples, layout.chunk, alpha);
    if (!IsBlank(alpha)) RefuseMaskInAlpha();
  }
  return out;
}

Planes DecodeUprightTiff(std::span<const uint8_t> file, PlaneBuffer& buffer,
                         Planes (*decode_as_stored)(const TiffFile&, PlaneBuffer&)) {
  const TiffFile tiff(file);
  const int orientation = TiffOrientation(tiff);
  if (orientation == 1) return decode_as_stored(tiff, buffer);
  PlaneBuffer scratch;
  const Planes stored = decode_as_stored(tiff, scratch);
  const Planes out = buffer.Reset(stored.channels, OrientedSize(stored.size(), orientation));
  CopyOriented(stored, orientation, out);
  return out;
}

DecodingCost CostOfTiff(std::span<const uint8_t> file) {
  const TiffFile tiff(file);
  const TiffLayout layout = ReadTiffLayout(tiff);
  const int orientation = TiffOrientation(tiff);
  const int planes = layout.left_to_libtiff() ? 4 + 3 : std::max(3, layout.samples.used());
  DecodingCost cost =
      DecodingCost::PerPixel(OrientedSize(layout.size, orientation), planes + (orientation > 1 ? 3 : 0));
  // One strip or tile, decompressed and as stored.
  cost.bytes += layout.chunk_bytes() + std::min<uint64_t>(file.size(), 2 * layout.chunk_bytes());
  return cost;
}

Planes DecodeTiff(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  return DecodeUprightTiff(file, buffer, DecodeTiffAsStored);
}

Planes DecodeTiffMask(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  return DecodeUprightTiff(file, buffer, DecodeTiffMaskAsStored);
}

std::string_view BeyondPlainTiff(std::span<const uint8_t> file) {
  const TiffFile tiff(file);
  const int model = tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC);
  const int format = tiff.Field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (model == PHOTOMETRIC_PALETTE) return kHoldsPalette;
  if (tiff.Field<uint16_t>(TIFFTAG_BITSPERSAMPLE) != 8) return kHoldsOtherDepth;
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) return "signed numbers";
  if (model != PHOTOMETRIC_MINISBLACK && model != PHOTOMETRIC_RGB) return "another colour model";
  if (tiff.Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != (model == PHOTOMETRIC_RGB ? 3 : 1))
    return "transparency or further bands";
  uint16_t inner_images = 0;
  uint64_t* their_offsets = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &inner_images, &their_offsets);
  // ImageJ stores a large stack as one page, with the pixels of the others after it.
  const std::string_view about = tiff.Field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const bool is_stack = about.starts_with("ImageJ=") && about.find("\nimages=") != std::string_view::npos;
  const bool is_volume = tiff.Field<uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1;
  return inner_images > 0 || is_stack || is_volume || TIFFLastDirectory(tiff.get()) == 0 ? kHoldsFurtherImages : "";
}

bool BeginsTiff(std::string_view head) {
  using std::string_view_literals::operator""sv;
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view magic) { return head.starts_with(magic); });
}

}  // namespace

// Decoding applies the orientation, so there is no metadata to find.
extern const FileFormat kTiffFormat = {
    .codec = Codec::kTiff,
    .name = "tiff",
    .extensions = ".tif .tiff",
    .begins_file = BeginsTiff,
    .decode_whole = DecodeTiff,
    .cost_of_decoding = CostOfTiff,
    .decode_mask = DecodeTiffMask,
    .beyond_plain_pixels = BeyondPlainTiff,
    .describe_bands = DescribeTiffBands,
    .decode_bands = DecodeTiffBands,
};

}  // namespace seekless::image
