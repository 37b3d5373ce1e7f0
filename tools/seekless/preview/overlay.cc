#include "seekless/preview/overlay.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "seekless/preview/font.h"
#include "seekless/preview/sheet.h"

namespace seekless::tools {
namespace {

// A bright colour. Steps of the golden ratio around the circle of hues keep neighbouring numbers far apart.
Ink InkFor(int64_t number) {
  const double hue = 6 * std::fmod(static_cast<double>(number & 0xffff) * 0.618033988749895, 1);
  const auto level = [hue](double peak) {
    const double distance = std::abs(std::remainder(hue - peak, 6));
    return static_cast<uint8_t>(70 + 185 * std::clamp(2 - distance, 0.0, 1.0));
  };
  return {level(0), level(2), level(4)};
}

uint8_t* PixelAt(RgbImage& picture, int x, int y) {
  return &picture.pixels[3 * (static_cast<size_t>(y) * picture.size.width + x)];
}

void FillBox(const Box& box, Ink ink, RgbImage& picture) {
  for (int y = box.top; y < box.bottom; ++y) {
    for (int x = box.left; x < box.right; ++x) std::copy(ink.begin(), ink.end(), PixelAt(picture, x, y));
  }
}

}  // namespace

void DrawMask(const Values& mask, int factor, RgbImage& picture) {
  const auto index_at = [&](int x, int y) -> int {
    const size_t at = y / factor * mask.shape[2] + x / factor;
    return mask.dtype == "uint8" ? mask.As<uint8_t>()[at] : mask.As<int32_t>()[at];
  };
  for (int y = 0; y < picture.size.height; ++y) {
    for (int x = 0; x < picture.size.width; ++x) {
      const int index = index_at(x, y);
      if (index == 0) continue;
      const Ink ink = index == 255 ? Ink{255, 255, 255} : InkFor(index);  // 255 usually means "ignore"
      uint8_t* const pixel = PixelAt(picture, x, y);
      for (int c = 0; c < 3; ++c) pixel[c] = (pixel[c] + ink[c]) / 2;
    }
  }
}

void DrawBoxes(std::span<const LabelledBox> boxes, std::span<const std::string> names, int factor, RgbImage& picture) {
  const Size size = picture.size;
  const auto pixel = [factor](float edge, int side) {
    return static_cast<int>(std::clamp<float>(edge * factor, 0, side - 1));
  };
  for (const LabelledBox& box : boxes) {
    const Box at = {pixel(box.left, size.width), pixel(box.top, size.height), pixel(box.right, size.width),
                    pixel(box.bottom, size.height)};
    if (at.width() <= 0 || at.height() <= 0) continue;
    const Ink ink = InkFor(box.label);
    for (const int x : {at.left, at.right}) FillBox({x, at.top, x + 1, at.bottom + 1}, ink, picture);
    for (const int y : {at.top, at.bottom}) FillBox({at.left, y, at.right, y + 1}, ink, picture);

    // Only as much of the name as fits inside, so that names do not hide small objects.
    const bool is_named = box.label >= 0 && box.label < std::ssize(names) && !names[box.label].empty();
    const std::string name = is_named ? names[box.label] : std::to_string(box.label);
    const int room = at.width() / kGlyphWidth;
    const int length = static_cast<int>(std::min<size_t>(name.size(), room));
    if (room < 3 || at.height() < 2 * kGlyphHeight) continue;
    FillBox({at.left, at.top, at.left + length * kGlyphWidth, at.top + kGlyphHeight}, ink, picture);
    DrawText(name, {0, 0, 0}, at.left, at.top, length * kGlyphWidth, picture);
  }
}

std::string InWords(const Target& target, const Field& field) {
  if (!target.texts.empty()) return target.texts.front();
  if (target.kind == FieldKind::kInt)
    return fmt::format("{}={}", target.name, fmt::join(target.values.As<int64_t>(), ","));
  if (target.kind == FieldKind::kFloat)
    return fmt::format("{}={}", target.name, fmt::join(target.values.As<float>(), ","));
  if (target.kind != FieldKind::kTags) return {};
  std::vector<std::string> tags;
  for (size_t i = 0; i < field.names.size(); ++i) {
    if (target.values.As<float>()[i] != 0) tags.push_back(field.names[i]);
  }
  return fmt::format("{}={}", target.name, fmt::join(tags, ","));
}

}  // namespace seekless::tools
