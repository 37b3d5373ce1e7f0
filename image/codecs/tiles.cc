#include "image/codecs/tiles.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "image/cost.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

constexpr Size kWrittenTile = {128, 64};
constexpr int kTileZstdLevel = 3;
constexpr int kMaxTileSide = 1024;
constexpr int kMaxTilePlanes = 4;

struct TilesHeader {
  uint32_t width = 0;
  uint32_t height = 0;
  uint16_t tile_width = 0;
  uint16_t tile_height = 0;
  uint16_t planes = 0;
  uint16_t filter = 0;  // none; photographs would want a predictor
};
static_assert(sizeof(TilesHeader) == 16);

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

// The header and the table of ends, checked against what the caller expects.
class TileTable {
 public:
  TileTable(std::span<const uint8_t> tiles, Size size, int planes) {
    TilesHeader header;
    if (tiles.size() < sizeof header) throw CorruptDataError("its tiles are cut short");
    std::memcpy(&header, tiles.data(), sizeof header);
    if (header.width != static_cast<uint32_t>(size.width) || header.height != static_cast<uint32_t>(size.height) ||
        header.planes != planes) {
      throw CorruptDataError("its tiles have another size or depth than its record states");
    }
    tile_ = {header.tile_width, header.tile_height};
    if (std::min(tile_.width, tile_.height) < 1 || std::max(tile_.width, tile_.height) > kMaxTileSide ||
        planes > kMaxTilePlanes || header.filter != 0 || PixelsOf(size) > kMaxPixels) {
      throw CorruptDataError("the header of its tiles holds a value that is out of range");
    }
    const Size grid = CellsUnder(WholeOf(size), tile_).size();
    columns_ = grid.width;
    const size_t table_bytes = PixelsOf(grid) * sizeof(uint32_t);
    if (tiles.size() - sizeof header < table_bytes) throw CorruptDataError("its tiles are cut short");
    ends_ = tiles.data() + sizeof header;
    data_ = tiles.subspan(sizeof header + table_bytes);
    if (End(PixelsOf(grid) - 1) != data_.size()) throw CorruptDataError("its tiles have a wrong length");
  }

  Size tile() const { return tile_; }

  std::span<const uint8_t> Stored(int column, int row) const {
    const int64_t number = int64_t{row} * columns_ + column;
    const uint32_t begin = number == 0 ? 0 : End(number - 1);
    const uint32_t end = End(number);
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
  int columns_ = 0;
  const uint8_t* ends_ = nullptr;
  std::span<const uint8_t> data_;
};

}  // namespace

std::vector<uint8_t> EncodeTiles(const Planes& planes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const TilesHeader header{static_cast<uint32_t>(planes.width), static_cast<uint32_t>(planes.height),
                           kWrittenTile.width, kWrittenTile.height, static_cast<uint16_t>(planes.channels)};
  const Size grid = CellsUnder(WholeOf(planes.size()), kWrittenTile).size();
  const size_t data_start = sizeof header + PixelsOf(grid) * sizeof(uint32_t);
  std::vector<uint8_t> out(data_start);
  std::memcpy(out.data(), &header, sizeof header);

  PlaneBuffer buffer;
  std::vector<uint8_t> frame(ZSTD_compressBound(planes.channels * PixelsOf(kWrittenTile)));
  for (int number = 0; number < PixelsOf(grid); ++number) {
    const Box box = TileAt(number % grid.width, number / grid.width, kWrittenTile, planes.size());
    const Planes tile = buffer.Reset(planes.channels, box.size());
    CopyTileRows(planes.Crop(box), tile);
    if (IsFlat(tile)) {
      for (int plane = 0; plane < tile.channels; ++plane) out.push_back(*tile.Row(plane, 0));
    } else {
      const size_t bytes = ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), tile.data,
                                             tile.channels * tile.plane_stride, kTileZstdLevel);
      if (ZSTD_isError(bytes)) throw std::bad_alloc();  // the frame has room, so nothing else can fail
      out.insert(out.end(), frame.data(), frame.data() + bytes);
    }
    const auto end = static_cast<uint32_t>(out.size() - data_start);
    std::memcpy(&out[sizeof header + number * sizeof end], &end, sizeof end);
  }
  return out;
}

TileDecoder::TileDecoder() : context_(nullptr, ZSTD_freeDCtx) {}

void TileDecoder::Decode(std::span<const uint8_t> tiles, Size size, const Box& box, const Planes& out) {
  const TileTable table(tiles, size, out.channels);
  const Box cells = CellsUnder(box, table.tile());
  for (int row = cells.top; row < cells.bottom; ++row) {
    for (int column = cells.left; column < cells.right; ++column) {
      const Box tile = TileAt(column, row, table.tile(), size);
      const Box shared{std::max(tile.left, box.left), std::max(tile.top, box.top), std::min(tile.right, box.right),
                       std::min(tile.bottom, box.bottom)};
      const Planes pixels = DecodeTile(table.Stored(column, row), out.channels, tile.size());
      CopyTileRows(pixels.Crop(RelativeTo(shared, tile)), out.Crop(RelativeTo(shared, box)));
    }
  }
}

Planes TileDecoder::DecodeWhole(std::span<const uint8_t> tiles, Size size, int planes, PlaneBuffer& buffer) {
  [[maybe_unused]] const TileTable checked(tiles, size, planes);
  const Planes out = buffer.Reset(planes, size);
  Decode(tiles, size, WholeOf(size), out);
  return out;
}

Planes TileDecoder::DecodeTile(std::span<const uint8_t> stored, int planes, Size size) {
  const Planes tile = tile_.Reset(planes, size);
  if (std::ssize(stored) == planes) {
    for (int plane = 0; plane < planes; ++plane) std::memset(tile.Row(plane, 0), stored[plane], tile.plane_stride);
    return tile;
  }
  if (!context_) context_.reset(ZSTD_createDCtx());
  if (!context_) throw std::bad_alloc();
  const size_t bytes = planes * tile.plane_stride;
  if (ZSTD_decompressDCtx(context_.get(), tile.data, bytes, stored.data(), stored.size()) != bytes) {
    throw CorruptDataError("one of its tiles does not hold the stated pixels");
  }
  return tile;
}

}  // namespace seekless::image
