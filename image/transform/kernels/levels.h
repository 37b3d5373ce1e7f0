// The table look-ups of Pillow's ImageOps, in place on the planes of a Canvas.
#pragma once

#include "image/planes.h"

namespace seekless::image {

// Replaces each level by its entry in the table, which has 256 entries for each channel.
void LookUp(const Planes& image, const uint8_t* table);
// Keeps the top `bits` bits, 0 to 8.
void Posterize(const Planes& image, int bits);
// Inverts the levels from `threshold` up.
void Solarize(const Planes& image, double threshold);
// Raises the levels below 128.
void SolarizeAdd(const Planes& image, int amount);
// Stretches each channel to the whole range.
void AutoContrast(const Planes& image);
// Flattens each channel's histogram.
void Equalize(const Planes& image);

}  // namespace seekless::image
