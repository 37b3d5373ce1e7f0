#include <algorithm>

#include "image/codecs/tile_filter.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/codecs/tile_filter_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The plain loops here are for the compiler to vectorise.

void Subtract(const uint8_t* from, const uint8_t* other, ptrdiff_t count, uint8_t* HWY_RESTRICT out) {
  for (ptrdiff_t i = 0; i < count; ++i) out[i] = from[i] - other[i];
}

void Add(const uint8_t* HWY_RESTRICT other, ptrdiff_t count, uint8_t* HWY_RESTRICT to) {
  for (ptrdiff_t i = 0; i < count; ++i) to[i] += other[i];
}

// Roughly the bits that the numbers take. Counting large ones less keeps a few edges from deciding.
int Weight(const uint8_t* numbers, ptrdiff_t count) {
  int sum = 0;
  for (ptrdiff_t i = 0; i < count; ++i) {
    const uint8_t size = std::min<uint8_t>(numbers[i], -numbers[i]);
    sum += static_cast<uint8_t>(std::min<uint8_t>(size, 1) * 8 + std::min<uint8_t>(size, 4) * 4 +
                                std::min<uint8_t>(size, 16) + std::min<uint8_t>(size, 64));
  }
  return sum;
}

// Turns differences from the left into values.
void AddUp(uint8_t* row, int width) {
  const hn::Full128<uint8_t> piece;
  auto carry = hn::Zero(piece);
  int x = 0;
  for (; x + 16 <= width; x += 16) {
    auto sums = hn::LoadU(piece, row + x);
    sums = hn::Add(sums, hn::ShiftLeftBytes<1>(piece, sums));
    sums = hn::Add(sums, hn::ShiftLeftBytes<2>(piece, sums));
    sums = hn::Add(sums, hn::ShiftLeftBytes<4>(piece, sums));
    sums = hn::Add(sums, hn::ShiftLeftBytes<8>(piece, sums));
    hn::StoreU(hn::Add(sums, carry), piece, row + x);
    carry = hn::Add(carry, hn::TableLookupBytes(sums, hn::Set(piece, 15)));
  }
  for (x = std::max(x, 1); x < width; ++x) row[x] += row[x - 1];
}

}  // namespace

void FilterTile(const Planes& pixels, uint8_t* filters, const Planes& out) {
  thread_local PlaneBuffer buffer;
  const Planes tried = buffer.Reset(kTileFilters, pixels.size());
  const int width = pixels.width;
  const ptrdiff_t count = pixels.plane_stride;
  for (int plane = 0; plane < pixels.channels; ++plane) {
    int least = INT32_MAX;
    for (int filter = 0; filter < (pixels.channels == 3 && plane != kGreenPlane ? kTileFilters : kMinusGreen);
         ++filter) {
      uint8_t* const numbers = tried.Row(filter, 0);
      if ((filter & kMinusLeft) != 0) {
        const uint8_t* const from = tried.Row(filter - kMinusLeft, 0);
        Subtract(from + 1, from, count - 1, numbers + 1);
        for (ptrdiff_t i = 0; i < count; i += width) numbers[i] = from[i];
      } else if ((filter & kMinusAbove) != 0) {
        const uint8_t* const from = tried.Row(filter - kMinusAbove, 0);
        Subtract(from + width, from, count - width, std::copy_n(from, width, numbers));
      } else if (filter == kMinusGreen) {
        Subtract(pixels.Row(plane, 0), pixels.Row(kGreenPlane, 0), count, numbers);
      } else {
        std::copy_n(pixels.Row(plane, 0), count, numbers);
      }
      const int weight = Weight(numbers, count);
      if (weight < least) filters[plane] = filter;
      least = std::min(least, weight);
    }
    std::copy_n(tried.Row(filters[plane], 0), count, out.Row(plane, 0));
  }
}

void UnfilterTile(const uint8_t* filters, const Planes& tile) {
  for (int plane = 0; plane < tile.channels; ++plane) {
    for (int y = 0; y < tile.height && (filters[plane] & kMinusLeft) != 0; ++y) AddUp(tile.Row(plane, y), tile.width);
    for (int y = 1; y < tile.height && (filters[plane] & kMinusAbove) != 0; ++y) {
      Add(tile.Row(plane, y - 1), tile.width, tile.Row(plane, y));
    }
  }
  for (int plane = 0; plane < tile.channels; ++plane) {
    if ((filters[plane] & kMinusGreen) != 0) Add(tile.Row(kGreenPlane, 0), tile.plane_stride, tile.Row(plane, 0));
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(FilterTile);
void FilterTile(const Planes& pixels, uint8_t* filters, const Planes& out) {
  HWY_DYNAMIC_DISPATCH(FilterTile)(pixels, filters, out);
}

HWY_EXPORT(UnfilterTile);
void UnfilterTile(const uint8_t* filters, const Planes& tile) { HWY_DYNAMIC_DISPATCH(UnfilterTile)(filters, tile); }

}  // namespace seekless::image
#endif
