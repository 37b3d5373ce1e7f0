#include "image/transform/kernels/levels.h"

#include <algorithm>
#include <array>
#include <span>

namespace seekless::image {
namespace {

using LevelCounts = std::array<uint32_t, 256>;

std::span<uint8_t> FlatPlane(const Planes& image, int channel) {
  return {image.Row(channel, 0), static_cast<size_t>(image.width) * image.height};
}

// Calls `map` once for each level, in rising order.
template <typename Map>
void MapPlane(std::span<uint8_t> plane, Map map) {
  uint8_t table[256];
  for (int level = 0; level < 256; ++level) table[level] = std::clamp<int64_t>(map(level), 0, 255);
#pragma GCC unroll 8
  for (uint8_t& level : plane) level = table[level];
}

template <typename Map>
void MapLevels(const Planes& image, Map map) {
  for (int c = 0; c < image.channels; ++c) MapPlane(FlatPlane(image, c), map);
}

LevelCounts CountLevels(std::span<const uint8_t> plane) {
  // Neighbours are often equal, and with one table each count would wait for the last.
  std::array<LevelCounts, 4> counts = {};
  size_t i = 0;
  for (; i + 4 <= plane.size(); i += 4) {
    ++counts[0][plane[i]];
    ++counts[1][plane[i + 1]];
    ++counts[2][plane[i + 2]];
    ++counts[3][plane[i + 3]];
  }
  for (; i < plane.size(); ++i) ++counts[0][plane[i]];
  for (int level = 0; level < 256; ++level) counts[0][level] += counts[1][level] + counts[2][level] + counts[3][level];
  return counts[0];
}

int DarkestLevel(const LevelCounts& counts) {
  int level = 0;
  while (counts[level] == 0) ++level;
  return level;
}

int BrightestLevel(const LevelCounts& counts) {
  int level = 255;
  while (counts[level] == 0) --level;
  return level;
}

}  // namespace

void LookUp(const Planes& image, const uint8_t* table) {
  for (int c = 0; c < image.channels; ++c)
    MapPlane(FlatPlane(image, c), [&](int level) { return table[c * 256 + level]; });
}

void Posterize(const Planes& image, int bits) {
  MapLevels(image, [bits](int level) { return level & (0xff00 >> bits); });
}

void Solarize(const Planes& image, double threshold) {
  MapLevels(image, [threshold](int level) { return level < threshold ? level : 255 - level; });
}

void SolarizeAdd(const Planes& image, int amount) {
  MapLevels(image, [amount](int level) { return level < 128 ? level + amount : level; });
}

void AutoContrast(const Planes& image) {
  for (int c = 0; c < image.channels; ++c) {
    const std::span<uint8_t> plane = FlatPlane(image, c);
    const LevelCounts counts = CountLevels(plane);
    const int darkest = DarkestLevel(counts);
    const int span = BrightestLevel(counts) - darkest;
    if (span == 0 || span == 255) continue;
    const double gain = 255.0 / span;
    MapPlane(plane, [&](int level) { return static_cast<int>(level * gain - darkest * gain); });
  }
}

void Equalize(const Planes& image) {
  for (int c = 0; c < image.channels; ++c) {
    const std::span<uint8_t> plane = FlatPlane(image, c);
    const LevelCounts counts = CountLevels(plane);
    const int64_t pixels_per_level = (plane.size() - counts[BrightestLevel(counts)]) / 255;
    if (pixels_per_level == 0) continue;
    int64_t darker = 0;
    MapPlane(plane, [&](int level) {
      const int64_t mapped = (darker + pixels_per_level / 2) / pixels_per_level;
      darker += counts[level];
      return mapped;
    });
  }
}

}  // namespace seekless::image
