// Lays out the pictures and captions of a contact sheet.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "seekless/pack.h"

namespace seekless::tools {

struct Tile {
  RgbImage picture;
  std::string title;
  std::string subtitle;
  std::string caption;  // a few lines of it are shown
};

using Ink = std::array<uint8_t, 3>;

// One line, shortened to `width` pixels. It must fit inside the picture.
void DrawText(std::string_view text, Ink ink, int left, int top, int width, RgbImage& picture);

// Each pixel becomes a square of `factor` pixels a side.
RgbImage Magnified(const RgbImage& picture, int factor);

// From left to right, with smaller pictures stacked to the height of the tallest.
RgbImage SideBySide(std::span<const RgbImage> pictures);

// A grid of captioned tiles under a heading. With 0 columns, it takes as many as fit a screen.
RgbImage ContactSheet(std::string_view heading, std::span<const Tile> tiles, int columns);

}  // namespace seekless::tools
