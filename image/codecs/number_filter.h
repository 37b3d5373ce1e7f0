// What is done to a tile of 16-bit or 32-bit numbers before it is compressed. spec.md defines it, under "Tiles".
#pragma once

#include <cstdint>

#include "image/planes.h"

namespace seekless::image {

// Both take dense planes in a PlaneBuffer, whose widths count bytes, and a TileFilter for each. A filtered plane holds
// the lowest byte of every number, then the next byte of every number, and so on.

// Chooses the filters that leave the fewest bits.
void FilterNumbers(const Planes& numbers, int number_bytes, uint8_t* filters, const Planes& out);
void UnfilterNumbers(const uint8_t* filters, const Planes& filtered, int number_bytes, const Planes& out);

}  // namespace seekless::image
