// What is done to a tile of a picture before it is compressed. spec.md defines it, under "Tiles".
#pragma once

#include <cstdint>

#include "image/planes.h"

namespace seekless::image {

// A plane's filter is any sum of these. The first two together are the gradient predictor.
enum TileFilter : uint8_t { kMinusLeft = 1, kMinusAbove = 2, kMinusGreen = 4 };
inline constexpr int kTileFilters = 8;
inline constexpr int kGreenPlane = 1;

// Both take dense planes in a PlaneBuffer, and a filter for each.

// Chooses the filters that leave the smallest numbers, and writes those.
void FilterTile(const Planes& pixels, uint8_t* filters, const Planes& out);
void UnfilterTile(const uint8_t* filters, const Planes& tile);

}  // namespace seekless::image
