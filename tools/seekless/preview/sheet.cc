#include "seekless/preview/sheet.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "seekless/preview/font.h"

namespace seekless::tools {
namespace {

constexpr uint8_t kPaper = 240;
constexpr Ink kInk = {0, 0, 0};
constexpr Ink kFaintInk = {100, 100, 100};
constexpr int kMaxCaptionLines = 4;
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

// Broken at spaces, where a line has one.
std::vector<std::string> CaptionLines(std::string caption, size_t length) {
  std::replace_if(
      caption.begin(), caption.end(), [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  const std::string text = Drawable(caption, caption.size());
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size() && lines.size() < kMaxCaptionLines;) {
    const std::string_view rest = std::string_view(text).substr(start);
    const size_t end = rest.size() <= length ? rest.size() : std::min(rest.rfind(' ', length), length);
    lines.emplace_back(rest.substr(0, end));
    start += end + (end < rest.size() && rest[end] == ' ');
    if (lines.size() == kMaxCaptionLines && start < text.size())
      lines.back() = lines.back().substr(0, length - 2) + "..";
  }
  return lines;
}

}  // namespace

void DrawText(std::string_view text, Ink ink, int left, int top, int width, RgbImage& picture) {
  for (const char character : Drawable(text, width / kGlyphWidth)) {
    const char* digits = kGlyphs[character - ' '].data();
    for (int y = 0; y < kGlyphHeight; ++y, digits += 2) {
      int row = 0;
      std::from_chars(digits, digits + 2, row, 16);
      for (int x = 0; x < kGlyphWidth; ++x) {
        if (row >> (kGlyphWidth - 1 - x) & 1)
          std::copy(ink.begin(), ink.end(), &picture.pixels[PixelOffset(picture, left + x, top + y)]);
      }
    }
    left += kGlyphWidth;
  }
}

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
  std::vector<std::vector<std::string>> captions;
  int text_lines = 2;
  for (const Tile& tile : tiles) {
    captions.push_back(CaptionLines(tile.caption, cell.width / kGlyphWidth));
    text_lines = std::max(text_lines, 2 + static_cast<int>(captions.back().size()));
  }
  const Size pitch = {cell.width + kMargin, cell.height + kGap + text_lines * kGlyphHeight + kMargin};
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
    int top = bottom + kGap + kGlyphHeight;
    for (const std::string& line : captions[i]) DrawText(line, kInk, left, top += kGlyphHeight, cell.width, sheet);
  }
  return sheet;
}

}  // namespace seekless::tools
