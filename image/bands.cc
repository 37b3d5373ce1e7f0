#include "image/bands.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "image/cost.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

// Signed numbers and floats have no natural range, and are clipped as in Pillow.
template <typename Number>
uint8_t LevelOfNumber(Number number, bool is_rgb) {
  if constexpr (std::is_same_v<Number, uint16_t>) {
    return is_rgb ? number >> 8 : (number + 128) / 257;
  } else {
    return number > 0 ? static_cast<uint8_t>(std::min<Number>(number, 255)) : 0;
  }
}

}  // namespace

void CheckBandsFit(PixelType type, Size size) {
  if (type.bands <= kMaxBands && PixelsOf(size) <= kMaxPixels && BytesOf(type, size) <= kMaxBandsBytes) return;
  throw CorruptDataError(fmt::format("{} x {} pixels in {} are over the limit of {} bands, {} megapixels or {} GiB",
                                     size.width, size.height, DescribePixels(type), kMaxBands, kMaxPixels / 1'000'000,
                                     kMaxBandsBytes >> 30));
}

void SplitBands(const uint8_t* pixels, const Bands& out, int y) {
  WithNumberType(out.dtype, [&]<typename Number>(Number) {
    const size_t width = out.size().width;
    const size_t step = out.count() * sizeof(Number);
    for (int band = 0; band < out.count(); ++band) {
      const uint8_t* const from = pixels + band * sizeof(Number);
      auto* const to = out.Row<Number>(band, y);
      for (size_t x = 0; x < width; ++x) std::memcpy(to + x, from + x * step, sizeof(Number));
    }
  });
}

void InterleaveBands(const Bands& bands, uint8_t* out) {
  WithNumberType(bands.dtype, [&]<typename Number>(Number) {
    const size_t width = bands.size().width;
    const size_t step = bands.count() * sizeof(Number);
    for (int y = 0; y < bands.size().height; ++y) {
      for (int band = 0; band < bands.count(); ++band) {
        const auto* const from = bands.Row<Number>(band, y);
        uint8_t* const to = out + y * width * step + band * sizeof(Number);
        for (size_t x = 0; x < width; ++x) std::memcpy(to + x * step, from + x, sizeof(Number));
      }
    }
  });
}

void BandsToRgb(const Bands& bands, bool is_rgb, const Planes& out) {
  WithNumberType(bands.dtype, [&]<typename Number>(Number) {
    for (int channel = 0; channel < 3; ++channel) {
      for (int y = 0; y < out.height; ++y) {
        const auto* const from = bands.Row<Number>(is_rgb ? channel : 0, y);
        std::transform(from, from + out.width, out.Row(channel, y),
                       [is_rgb](Number number) { return LevelOfNumber(number, is_rgb); });
      }
    }
  });
}

}  // namespace seekless::image
