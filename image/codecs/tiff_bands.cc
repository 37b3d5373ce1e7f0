#include "image/codecs/tiff_bands.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "image/codecs/decoders.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiff_file.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

constexpr int kMaxTiffPagesRead = 16 * kMaxBands;  // each band may bring its overviews

// What pages must have in common to be the bands of one image.
struct TiffPage {
  uint32_t width = 0;
  uint32_t height = 0;
  int model = 0;
  int samples = 0;
  int bits = 0;
  int format = 0;

  static TiffPage Of(const TiffFile& tiff) {
    const int format = tiff.Field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    return {tiff.Field<uint32_t>(TIFFTAG_IMAGEWIDTH),    tiff.Field<uint32_t>(TIFFTAG_IMAGELENGTH),
            tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC),   tiff.Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
            tiff.Field<uint16_t>(TIFFTAG_BITSPERSAMPLE), format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format};
  }

  bool is_grey() const { return model == PHOTOMETRIC_MINISBLACK || model == PHOTOMETRIC_MINISWHITE; }

  std::optional<DataType> dtype() const {
    if (format == SAMPLEFORMAT_UINT && bits >= 8 && bits <= 16) return bits == 8 ? DataType::kUint8 : DataType::kUint16;
    if (format == SAMPLEFORMAT_INT && bits == 16) return DataType::kInt16;
    if (format == SAMPLEFORMAT_IEEEFP && bits == 32) return DataType::kFloat32;
    return std::nullopt;
  }

  friend bool operator==(const TiffPage&, const TiffPage&) = default;
};

// What follows the first page, apart from smaller copies of it.
struct FurtherPages {
  int bands = 0;
  bool has_masks = false;
  bool has_others = false;  // also where a page is damaged
};

// Calls `take` at each later page that is a band of the first.
template <typename Take>
FurtherPages VisitFurtherPages(const TiffFile& tiff, const TiffPage& first, const Take& take) {
  FurtherPages pages;
  for (int read = 0; TIFFLastDirectory(tiff.get()) == 0; ++read) {
    if (read == kMaxTiffPagesRead || TIFFReadDirectory(tiff.get()) == 0) {
      pages.has_others = true;
      break;
    }
    const auto kind = tiff.Field<uint32_t>(TIFFTAG_SUBFILETYPE);
    if ((kind & FILETYPE_REDUCEDIMAGE) != 0) continue;
    if ((kind & FILETYPE_MASK) != 0) {
      pages.has_masks = true;
    } else if (first.samples == 1 && first.is_grey() && TiffPage::Of(tiff) == first) {
      take(++pages.bands);
    } else {
      pages.has_others = true;
    }
  }
  return pages;
}

// ImageJ stores a large stack as one page, with the pixels of the others after it.
bool IsVolume(const TiffFile& tiff) {
  const std::string_view about = tiff.Field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const bool is_stack = about.starts_with("ImageJ=") && about.find("\nimages=") != std::string_view::npos &&
                        about.find("\nimages=1\n") == std::string_view::npos && TIFFLastDirectory(tiff.get()) != 0;
  return is_stack || tiff.Field<uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1;
}

// By default, tifffile writes H x W x bands as H pages, each with a column for each band.
bool HasRowsAsPages(const TiffPage& page, uint32_t pages) {
  constexpr uint32_t kMostUsualBands = 32;
  return page.width <= kMostUsualBands && 4 * page.width <= std::min(pages, page.height);
}

// Widens numbers of 9 to 15 bits, which are packed with their highest bit first.
void UnpackTiffRow(const uint8_t* row, int bits, std::vector<uint16_t>& out) {
  uint32_t pending = 0;
  int pending_bits = 0;
  for (uint16_t& number : out) {
    for (; pending_bits < bits; pending_bits += 8) pending = pending << 8 | *row++;
    pending_bits -= bits;
    number = pending >> pending_bits & ((1U << bits) - 1);
  }
}

// Reads the current page into as many bands of `out`, from `first_band` on, as it has samples.
void ReadTiffPage(const TiffFile& tiff, const TiffPage& page, const Bands& out, int first_band) {
  const Size size = out.size();
  const Size chunk = TiffChunkSize(tiff, size);
  const bool is_tiled = TIFFIsTiled(tiff.get()) != 0;
  const int interleaved = tiff.Field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : page.samples;
  const size_t row_numbers = static_cast<size_t>(chunk.width) * interleaved;
  const size_t row_bytes = (row_numbers * page.bits + 7) / 8;
  CheckTiffChunkBytes(row_bytes * chunk.height);
  std::vector<uint8_t> bytes(row_bytes * chunk.height);
  std::vector<uint16_t> unpacked(page.bits % 8 == 0 ? 0 : row_numbers);
  for (int plane = 0; plane < page.samples; plane += interleaved) {
    Bands bands = out;
    bands.bytes.data = out.bytes.Row(first_band + plane, 0);
    bands.bytes.channels = interleaved;
    for (int top = 0; top < size.height; top += chunk.height) {
      for (int left = 0; left < size.width; left += chunk.width) {
        const Box box = {left, top, std::min(left + chunk.width, size.width),
                         std::min(top + chunk.height, size.height)};
        ReadTiffChunk(tiff, box, plane, std::span(bytes).first(is_tiled ? bytes.size() : row_bytes * box.height()));
        for (int y = 0; y < box.height(); ++y) {
          const uint8_t* const row = bytes.data() + y * row_bytes;
          UnpackTiffRow(row, page.bits, unpacked);
          SplitBands(unpacked.empty() ? row : reinterpret_cast<const uint8_t*>(unpacked.data()), bands.Crop(box), y);
        }
      }
    }
  }
}

// One entry of a directory. Its values are 16-bit numbers, unless there is only one.
struct TiffEntry {
  uint16_t tag = 0;
  std::vector<uint32_t> values;
};

template <typename Number>
void AppendLittleEndian(std::vector<uint8_t>& out, size_t number) {
  for (size_t byte = 0; byte < sizeof(Number); ++byte) out.push_back(static_cast<uint8_t>(number >> 8 * byte));
}

}  // namespace

BandInfo DescribeTiffBands(std::span<const uint8_t> file) {
  const TiffFile tiff(file);
  const TiffPage page = TiffPage::Of(tiff);
  const bool is_rgb = page.model == PHOTOMETRIC_RGB && page.samples >= 3;
  if (!is_rgb && !page.is_grey()) return {};  // a palette, CMYK and the like give their colours
  if (page.bits < 8 || page.samples < 1) return {.type = {is_rgb ? 3 : 1}, .is_rgb = is_rgb};

  uint16_t extra_count = 0;
  uint16_t* extras = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  const int extra = extra_count == 1 ? extras[0] : EXTRASAMPLE_UNSPECIFIED;
  uint16_t inner_images = 0;
  uint64_t* their_offsets = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &inner_images, &their_offsets);
  const bool is_volume = IsVolume(tiff);
  const FurtherPages pages = VisitFurtherPages(tiff, page, [](int) {});

  BandInfo info = {.type = {page.samples + pages.bands, page.dtype().value_or(DataType::kFloat32)}, .is_rgb = is_rgb};
  info.has_alpha = extra != EXTRASAMPLE_UNSPECIFIED && page.samples == info.colour_bands() + 1;
  // Writers call the fourth of four bands alpha, whatever it holds. In 16 bits it is far more often near infrared.
  const bool is_photograph =
      info.type.dtype == DataType::kUint8 || (info.type.dtype == DataType::kUint16 && is_rgb && page.samples == 3);
  info.is_deep = !is_photograph || info.type.bands > info.colour_bands() + (info.has_alpha ? 1 : 0);
  info.is_whole = !pages.has_masks && !pages.has_others && !is_volume && inner_images == 0 && page.bits % 8 == 0 &&
                  page.model != PHOTOMETRIC_MINISWHITE && extra != EXTRASAMPLE_ASSOCALPHA;
  if (!page.dtype()) {
    info.obstacle = "numbers of another type than uint8, uint16, int16 or float32";
  } else if (info.type.bands > kMaxBands) {
    info.obstacle = "more than 256 bands";
  } else if (HasRowsAsPages(page, 1 + pages.bands)) {
    info.obstacle =
        "many narrow pages, which may be the rows of an H x W x bands array that tifffile wrote without "
        "planarconfig=\"contig\"";
  } else if (info.is_deep && is_volume) {
    info.obstacle = "a volume in one page";
  } else if (info.is_deep && pages.has_others) {
    info.obstacle = "further pages that are damaged, or are not single bands of the first one's size and type";
  }
  info.is_whole &= info.obstacle.empty();
  return info;
}

Bands DecodeTiffBands(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const PixelType type = DescribeTiffBands(file).type;
  const TiffFile tiff(file);
  const TiffPage page = TiffPage::Of(tiff);
  const Size size = CheckedImageSize("TIFF", page.width, page.height);
  CheckBandsFit(type, size);
  const int orientation = TiffOrientation(tiff);
  PlaneBuffer unturned;
  const Bands stored = Bands::In(orientation == 1 ? buffer : unturned, type, size);
  ReadTiffPage(tiff, page, stored, 0);
  VisitFurtherPages(tiff, page, [&](int band) { ReadTiffPage(tiff, page, stored, band); });
  if (orientation == 1) return stored;
  const Bands upright = Bands::In(buffer, type, OrientedSize(size, orientation));
  CopyOriented(stored, orientation, upright);
  return upright;
}

bool IsTiffNewToReaders(std::span<const uint8_t> file) {
  const TiffPage page = TiffPage::Of(TiffFile(file));
  return page.samples > 8 || (page.bits == 32 && !page.is_grey());
}

std::vector<uint8_t> WriteTiff(const uint8_t* interleaved, Size size, const BandInfo& info) {
  constexpr uint32_t kHeaderBytes = 8;
  constexpr size_t kEntryBytes = 12;
  const auto pixel_bytes = static_cast<uint32_t>(BytesOf(info.type, size));
  const auto bands = static_cast<uint32_t>(info.type.bands);
  const auto width = static_cast<uint32_t>(size.width);
  const auto height = static_cast<uint32_t>(size.height);
  const uint32_t format = info.type.dtype == DataType::kFloat32 ? SAMPLEFORMAT_IEEEFP
                          : info.type.dtype == DataType::kInt16 ? SAMPLEFORMAT_INT
                                                                : SAMPLEFORMAT_UINT;
  const uint32_t model = info.is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
  const uint32_t extra = info.has_alpha ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED;
  std::vector<TiffEntry> entries = {
      {TIFFTAG_IMAGEWIDTH, {width}},
      {TIFFTAG_IMAGELENGTH, {height}},
      {TIFFTAG_BITSPERSAMPLE, std::vector<uint32_t>(bands, 8 * ElementBytes(info.type.dtype))},
      {TIFFTAG_COMPRESSION, {COMPRESSION_NONE}},
      {TIFFTAG_PHOTOMETRIC, {model}},
      {TIFFTAG_STRIPOFFSETS, {kHeaderBytes}},
      {TIFFTAG_SAMPLESPERPIXEL, {bands}},
      {TIFFTAG_ROWSPERSTRIP, {height}},
      {TIFFTAG_STRIPBYTECOUNTS, {pixel_bytes}},
      {TIFFTAG_EXTRASAMPLES, std::vector<uint32_t>(bands - info.colour_bands(), extra)},
      {TIFFTAG_SAMPLEFORMAT, std::vector<uint32_t>(bands, format)}};
  std::erase_if(entries, [](const TiffEntry& entry) { return entry.values.empty(); });

  // The header, the pixels, the directory, and then the values that do not fit in their entries.
  const size_t directory_at = kHeaderBytes + pixel_bytes + pixel_bytes % 2;
  const size_t values_at = directory_at + sizeof(uint16_t) + entries.size() * kEntryBytes + sizeof(uint32_t);
  std::vector<uint8_t> file = {'I', 'I', '*', 0};
  file.reserve(values_at + 3 * sizeof(uint16_t) * bands);
  AppendLittleEndian<uint32_t>(file, directory_at);
  file.insert(file.end(), interleaved, interleaved + pixel_bytes);
  file.resize(directory_at);
  AppendLittleEndian<uint16_t>(file, entries.size());
  std::vector<uint8_t> values;
  for (const TiffEntry& entry : entries) {
    const size_t count = entry.values.size();
    AppendLittleEndian<uint16_t>(file, entry.tag);
    AppendLittleEndian<uint16_t>(file, entry.values[0] > UINT16_MAX ? TIFF_LONG : TIFF_SHORT);
    AppendLittleEndian<uint32_t>(file, count);
    if (count <= 2) {
      AppendLittleEndian<uint32_t>(file, entry.values[0] | (count == 2 ? entry.values[1] << 16 : 0));
      continue;
    }
    AppendLittleEndian<uint32_t>(file, values_at + values.size());
    for (const uint32_t value : entry.values) AppendLittleEndian<uint16_t>(values, value);
  }
  AppendLittleEndian<uint32_t>(file, 0);
  file.insert(file.end(), values.begin(), values.end());
  return file;
}

}  // namespace seekless::image
