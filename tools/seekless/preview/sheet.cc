#include "seekless/preview/sheet.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "seekless/preview/font.h"

namespace seekless::tools {
namespace {

constexpr uint8_t kPaper = 240;
constexpr uint8_t kInk = 0;
constexpr uint8_t kFaintInk = 100;
constexpr int kGap = 4;
constexpr int kMargin = 12;
constexpr int kScreenWidth = 1500;

RgbImage BlankPicture(Size size) { return {size, std::vector<uint8_t>(size_t{3} * size.width * size.height, kPaper)}; }

size_t PixelOffset(const RgbImage& picture, int x, int y) {
  return 3 * (static_cast<size_t>(y) * picture.size.width + x);
}

void Paste(const RgbImage& picture, int left, int top, RgbImage& sheet) {
  for (int y = 0; y < picture.size.height; ++y) {
    std::copy_n(&picture.pixels[PixelOffset(picture, 0, y)], 3 * picture.size.width,
                &sheet.pixels[PixelOffset(sheet, left, top + y)]);
  }
}

// At most `length` characters that the font has. Any other becomes a question mark, and the middle gives way first.
std::string Drawable(std::string_view text, size_t length) {
  std::string ascii;
  for (const char byte : text) {
    const bool continues_utf8 = (byte & 0xc0) == 0x80;
    if (!continues_utf8) ascii += byte >= ' ' && byte <= '~' ? byte : '?';
  }
  if (ascii.size() > length) ascii.replace(length / 2 - 1, ascii.size() - length + 2, "..");
  return ascii;
}

void DrawText(std::string_view text, uint8_t ink, int left, int top, int width, RgbImage& sheet) {
  for (const char character : Drawable(text, width / kGlyphWidth)) {
    const char* digits = kGlyphs[character - ' '].data();
    for (int y = 0; y < kGlyphHeight; ++y, digits += 2) {
      int row = 0;
      std::from_chars(digits, digits + 2, row, 16);
      for (int x = 0; x < kGlyphWidth; ++x) {
        if (row >> (kGlyphWidth - 1 - x) & 1) std::fill_n(&sheet.pixels[PixelOffset(sheet, left + x, top + y)], 3, ink);
      }
    }
    left += kGlyphWidth;
  }
}

}  // namespace

RgbImage Magnified(const RgbImage& picture, int factor) {
  RgbImage large = BlankPicture({picture.size.width * factor, picture.size.height * factor});
  for (int y = 0; y < large.size.height; ++y) {
    for (int x = 0; x < large.size.width; ++x) {
      std::copy_n(&picture.pixels[PixelOffset(picture, x / factor, y / factor)], 3,
                  &large.pixels[PixelOffset(large, x, y)]);
    }
  }
  return large;
}

RgbImage SideBySide(std::span<const RgbImage> pictures) {
  Size whole;
  for (const RgbImage& picture : pictures) whole.height = std::max(whole.height, picture.size.height);
  std::vector<Box> places;
  int left = 0;
  int top = 0;
  for (const RgbImage& picture : pictures) {
    if (top + picture.size.height > whole.height) {
      left = whole.width + kGap;
      top = 0;
    }
    places.push_back({left, top, left + picture.size.width, top + picture.size.height});
    top = places.back().bottom + kGap;
    whole.width = std::max(whole.width, places.back().right);
  }
  RgbImage joined = BlankPicture(whole);
  for (size_t i = 0; i < pictures.size(); ++i) Paste(pictures[i], places[i].left, places[i].top, joined);
  return joined;
}

RgbImage ContactSheet(std::string_view heading, std::span<const Tile> tiles, int columns) {
  Size cell = {20 * kGlyphWidth, 0};
  for (const Tile& tile : tiles) {
    cell = {std::max(cell.width, tile.picture.size.width), std::max(cell.height, tile.picture.size.height)};
  }
  const Size pitch = {cell.width + kMargin, cell.height + kGap + 2 * kGlyphHeight + kMargin};
  const int count = static_cast<int>(tiles.size());
  columns = std::max(1, std::min(count, columns > 0 ? columns : kScreenWidth / pitch.width));
  const int rows = (count + columns - 1) / columns;
  const int grid_top = kGlyphHeight + 2 * kMargin;

  RgbImage sheet = BlankPicture({kMargin + columns * pitch.width, grid_top + rows * pitch.height});
  DrawText(heading, kInk, kMargin, kMargin, sheet.size.width - 2 * kMargin, sheet);
  for (int i = 0; i < count; ++i) {
    const Tile& tile = tiles[i];
    const int left = kMargin + i % columns * pitch.width;
    const int bottom = grid_top + i / columns * pitch.height + cell.height;
    Paste(tile.picture, left, bottom - tile.picture.size.height, sheet);
    DrawText(tile.title, kInk, left, bottom + kGap, cell.width, sheet);
    DrawText(tile.subtitle, kFaintInk, left, bottom + kGap + kGlyphHeight, cell.width, sheet);
  }
  return sheet;
}

}  // namespace seekless::tools
