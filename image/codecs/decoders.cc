
#include <fmt/core.h>

#include <algorithm>

#include "image/jpeg/color.h"
#include "seekless/error.h"

namespace seekless::image {

Size CheckedImageSize(std::string_view format, int64_t width, int64_t height) {
  if (width <= 0 || height <= 0) {
    throw CorruptDataError(fmt::format("damaged {}: its size is {} x {}", format, width, height));
  }
  if (width > kMaxPixels / height) {
    throw CorruptDataError(fmt::format("the {} has {} x {} pixels, over the limit of {} megapixels", format, width,
                                       height, kMaxPixels / 1'000'000));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

void SplitRgbRow(const uint8_t* pixels, int step, const Planes& out, int y) {
  if (step == 3) return DeinterleaveRgb(pixels, out, y);
  uint8_t* red = out.Row(0, y);
  uint8_t* green = out.Row(1, y);
  uint8_t* blue = out.Row(2, y);
  for (int x = 0, width = out.width; x < width; ++x, pixels += step) {
    red[x] = pixels[0];
    green[x] = pixels[1];
    blue[x] = pixels[2];
  }
}

void ExpandPalette(const Palette& palette, const Planes& image) {
  for (int y = 0; y < image.height; ++y) {
    const uint8_t* indices = image.Row(0, y);
    // Red goes last, because it overwrites the indices.
    for (const int channel : {2, 1, 0}) {
      std::transform(indices, indices + image.width, image.Row(channel, y),
                     [&](uint8_t index) { return palette[index][channel]; });
    }
  }
}

void ExpandGrey(const Planes& image) {
  for (int y = 0; y < image.height; ++y) {
    for (const int channel : {1, 2}) std::copy_n(image.Row(0, y), image.width, image.Row(channel, y));
  }
}

}  // namespace seekless::image
