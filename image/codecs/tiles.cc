#include "image/codecs/tiles.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "image/codecs/number_filter.h"
#include "image/codecs/tile_filter.h"
#include "image/cost.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

constexpr Size kWrittenTile = {128, 64};
constexpr int kIndicesZstdLevel = 3;
constexpr int kPictureZstdLevel = 1;
constexpr int kPictureLeastMatch = 7;  // shorter ones in a photograph are chance, and cost bytes and time
constexpr int kMaxTileSide = 1024;
constexpr int kMaxTilePlanes = 256;
constexpr uint64_t kMaxTileBytes = 16 << 20;

struct TilesHeader {
  uint32_t width = 0;
  uint32_t height = 0;
  uint16_t tile_width = 0;
  uint16_t tile_height = 0;
  uint16_t planes = 0;
  TileContent content = TileContent::kIndices;
};
static_assert(sizeof(TilesHeader) == 16);

int BytesOfNumber(TileContent content) {
  return content == TileContent::kNumbers32 ? 4 : content == TileContent::kNumbers16 ? 2 : 1;
}

Box InBytes(const Box& box, TileContent content) {
  return {box.left * BytesOfNumber(content), box.top, box.right * BytesOfNumber(content), box.bottom};
}

Box TileAt(int column, int row, Size tile, Size image) {
  return {column * tile.width, row * tile.height, std::min((column + 1) * tile.width, image.width),
          std::min((row + 1) * tile.height, image.height)};
}

Box RelativeTo(const Box& box, const Box& origin) {
  return {box.left - origin.left, box.top - origin.top, box.right - origin.left, box.bottom - origin.top};
}

void CopyTileRows(const Planes& from, const Planes& to) {
  for (int plane = 0; plane < to.channels; ++plane) {
    for (int y = 0; y < to.height; ++y) std::memcpy(to.Row(plane, y), from.Row(plane, y), to.width);
  }
}

bool IsFlat(const Planes& dense) {
  for (int plane = 0; plane < dense.channels; ++plane) {
    const uint8_t* const first = dense.Row(plane, 0);
    if (std::memcmp(first, first + 1, dense.plane_stride - 1) != 0) return false;
  }
  return true;
}

TilesHeader CheckedHeader(std::span<const uint8_t> tiles, const FetchBytes* fetch) {
  TilesHeader header;
  if (tiles.size() < sizeof header) throw CorruptDataError("its tiles are cut short");
  if (fetch != nullptr) (*fetch)(tiles.first(sizeof header));
  std::memcpy(&header, tiles.data(), sizeof header);
  const uint64_t pixels = uint64_t{header.width} * header.height;
  const uint64_t tile_numbers = uint64_t{header.tile_width} * header.tile_height * header.planes;
  if (std::min({header.tile_width, header.tile_height, header.planes}) < 1 ||
      std::max(header.tile_width, header.tile_height) > kMaxTileSide || header.planes > kMaxTilePlanes ||
      header.content > TileContent::kNumbers32 || tile_numbers * BytesOfNumber(header.content) > kMaxTileBytes ||
      pixels == 0 || pixels > kMaxPixels) {
    throw CorruptDataError("the header of its tiles holds a value that is out of range");
  }
  return header;
}

// Each plane gets a block, and so a Huffman code, of its own.
size_t CompressPicture(ZSTD_CCtx* context, const Planes& tile, std::span<uint8_t> frame) {
  ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, kPictureZstdLevel);
  ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, kPictureLeastMatch);
  ZSTD_CCtx_setPledgedSrcSize(context, tile.channels * tile.plane_stride);
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  for (int plane = 0; plane < tile.channels; ++plane) {
    ZSTD_inBuffer in{tile.Row(plane, 0), static_cast<size_t>(tile.plane_stride), 0};
    const size_t left = ZSTD_compressStream2(context, &out, &in, plane + 1 < tile.channels ? ZSTD_e_flush : ZSTD_e_end);
    if (ZSTD_isError(left)) return left;
  }
  return out.pos;
}

// The header and the table of ends, checked against what the caller expects.
class TileTable {
 public:
  TileTable(std::span<const uint8_t> tiles, Size size, int planes, int number_bytes,
            const FetchBytes* fetch = nullptr) {
    const TilesHeader header = CheckedHeader(tiles, fetch);
    if (header.width != static_cast<uint32_t>(size.width) || header.height != static_cast<uint32_t>(size.height) ||
        header.planes != planes || BytesOfNumber(header.content) != number_bytes) {
      throw CorruptDataError("its tiles have another size or depth than its record states");
    }
    tile_ = {header.tile_width, header.tile_height};
    content_ = header.content;
    const Size grid = CellsUnder(WholeOf(size), tile_).size();
    columns_ = grid.width;
    const size_t table_bytes = PixelsOf(grid) * sizeof(uint32_t);
    if (tiles.size() - sizeof header < table_bytes) throw CorruptDataError("its tiles are cut short");
    if (fetch != nullptr) (*fetch)(tiles.subspan(sizeof header, table_bytes));
    ends_ = tiles.data() + sizeof header;
    data_ = tiles.subspan(sizeof header + table_bytes);
    if (End(PixelsOf(grid) - 1) != data_.size()) throw CorruptDataError("its tiles have a wrong length");
  }

  Size tile() const { return tile_; }

  TileContent content() const { return content_; }

  // Of the tiles from `left` up to `right`.
  std::span<const uint8_t> Stored(int left, int right, int row) const {
    const int64_t number = int64_t{row} * columns_ + left;
    const uint32_t begin = number == 0 ? 0 : End(number - 1);
    const uint32_t end = End(number + right - left - 1);
    if (begin > end || end > data_.size()) throw CorruptDataError("one of its tiles is out of place");
    return data_.subspan(begin, end - begin);
  }

 private:
  uint32_t End(int64_t number) const {
    uint32_t end = 0;
    std::memcpy(&end, ends_ + number * sizeof end, sizeof end);
    return end;
  }

  Size tile_;
  TileContent content_;
  int columns_ = 0;
  const uint8_t* ends_ = nullptr;
  std::span<const uint8_t> data_;
};

}  // namespace

std::vector<uint8_t> EncodeTiles(const Planes& planes, TileContent content) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const int number_bytes = BytesOfNumber(content);
  const Size size = {planes.width / number_bytes, planes.height};
  const TilesHeader header{static_cast<uint32_t>(size.width),
                           static_cast<uint32_t>(planes.height),
                           kWrittenTile.width,
                           kWrittenTile.height,
                           static_cast<uint16_t>(planes.channels),
                           content};
  const Size grid = CellsUnder(WholeOf(size), kWrittenTile).size();
  const size_t data_start = sizeof header + PixelsOf(grid) * sizeof(uint32_t);
  std::vector<uint8_t> out(data_start);
  std::memcpy(out.data(), &header, sizeof header);

  PlaneBuffer buffer;
  PlaneBuffer filtered_buffer;
  std::vector<uint8_t> frame(planes.channels * number_bytes * ZSTD_compressBound(PixelsOf(kWrittenTile)));
  for (int number = 0; number < PixelsOf(grid); ++number) {
    const Box box = InBytes(TileAt(number % grid.width, number / grid.width, kWrittenTile, size), content);
    const Planes tile = buffer.Reset(planes.channels, box.size());
    CopyTileRows(planes.Crop(box), tile);
    if (IsFlat(tile)) {
      for (int plane = 0; plane < tile.channels; ++plane) out.push_back(*tile.Row(plane, 0));
    } else {
      size_t bytes = 0;
      if (content != TileContent::kIndices) {
        const Planes filtered = filtered_buffer.Reset(tile.channels, tile.size());
        out.resize(out.size() + tile.channels);
        uint8_t* const filters = &*(out.end() - tile.channels);
        number_bytes == 1 ? FilterTile(tile, filters, filtered) : FilterNumbers(tile, number_bytes, filters, filtered);
        const Planes by_byte =
            Planes::Dense(filtered.data, tile.channels * number_bytes, {tile.width / number_bytes, tile.height});
        bytes = CompressPicture(context.get(), by_byte, frame);
      } else {
        bytes = ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), tile.data,
                                  tile.channels * tile.plane_stride, kIndicesZstdLevel);
      }
      if (ZSTD_isError(bytes)) throw std::bad_alloc();  // the frame has room, so nothing else can fail
      out.insert(out.end(), frame.data(), frame.data() + bytes);
    }
    const auto end = static_cast<uint32_t>(out.size() - data_start);
    std::memcpy(&out[sizeof header + number * sizeof end], &end, sizeof end);
  }
  return out;
}

Shape ShapeOfTiles(std::span<const uint8_t> tiles, const FetchBytes* fetch) {
  const TilesHeader header = CheckedHeader(tiles, fetch);
  return {header.planes, static_cast<int>(header.height), static_cast<int>(header.width)};
}

TileDecoder::TileDecoder() : context_(nullptr, ZSTD_freeDCtx) {}

void TileDecoder::Decode(std::span<const uint8_t> tiles, Size size, const Box& box, const Planes& out,
                         const FetchBytes* fetch) {
  const TileTable table(tiles, size, out.channels, out.width / box.width(), fetch);
  const TileContent content = table.content();
  const Box cells = CellsUnder(box, table.tile());
  for (int row = cells.top; row < cells.bottom; ++row) {
    if (fetch != nullptr) (*fetch)(table.Stored(cells.left, cells.right, row));  // in one read
    for (int column = cells.left; column < cells.right; ++column) {
      const Box tile = TileAt(column, row, table.tile(), size);
      const Box shared{std::max(tile.left, box.left), std::max(tile.top, box.top), std::min(tile.right, box.right),
                       std::min(tile.bottom, box.bottom)};
      const std::span<const uint8_t> stored = table.Stored(column, column + 1, row);
      if (fetch != nullptr) (*fetch)(stored);  // a forged table may lead outside the row
      const Planes pixels = DecodeTile(stored, out.channels, InBytes(tile, content).size(), content);
      CopyTileRows(pixels.Crop(InBytes(RelativeTo(shared, tile), content)),
                   out.Crop(InBytes(RelativeTo(shared, box), content)));
    }
  }
}

Planes TileDecoder::DecodeWhole(std::span<const uint8_t> tiles, Size size, int planes, PlaneBuffer& buffer) {
  [[maybe_unused]] const TileTable checked(tiles, size, planes, 1);
  const Planes out = buffer.Reset(planes, size);
  Decode(tiles, size, WholeOf(size), out);
  return out;
}

Planes TileDecoder::DecodeTile(std::span<const uint8_t> stored, int planes, Size size, TileContent content) {
  const Planes tile = tile_.Reset(planes, size);
  if (std::ssize(stored) == planes) {
    for (int plane = 0; plane < planes; ++plane) std::memset(tile.Row(plane, 0), stored[plane], tile.plane_stride);
    return tile;
  }
  if (!context_) context_.reset(ZSTD_createDCtx());
  if (!context_) throw std::bad_alloc();
  const std::span<const uint8_t> filters =
      stored.first(content != TileContent::kIndices ? std::min<size_t>(planes, stored.size()) : 0);
  stored = stored.subspan(filters.size());
  const size_t bytes = planes * tile.plane_stride;
  if (ZSTD_decompressDCtx(context_.get(), tile.data, bytes, stored.data(), stored.size()) != bytes) {
    throw CorruptDataError("one of its tiles does not hold the stated pixels");
  }
  for (int plane = 0; plane < std::ssize(filters); ++plane) {
    if (filters[plane] >=
        (content == TileContent::kPicture && planes == 3 && plane != kGreenPlane ? kTileFilters : kMinusGreen)) {
      throw CorruptDataError("one of its tiles has an unknown filter");
    }
  }
  if (BytesOfNumber(content) > 1) {
    const Planes numbers = numbers_.Reset(planes, size);
    UnfilterNumbers(filters.data(), tile, BytesOfNumber(content), numbers);
    return numbers;
  }
  if (!filters.empty()) UnfilterTile(filters.data(), tile);
  return tile;
}

}  // namespace seekless::image
