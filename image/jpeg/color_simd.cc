#include "image/jpeg/color.h"
#include "image/simd.h"

#define SEEKLESS_WIDEST_VECTORS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/color_simd.cc"
#include <hwy/foreach_target.h>

#include "image/simd_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

static_assert(kColorPixels % kVectorBytes == 0);

// A vector of bytes as 16-bit lanes: the lower eight of each half, and the upper eight. Pack puts them back in order.
struct Widened {
  Shorts lower, upper;
};

HWY_INLINE Widened LoadWidened(const uint8_t* samples) {
  const Bytes bytes = hn::LoadU(kBytes, samples);
  return {hn::BitCast(kShorts, hn::InterleaveLower(kBytes, bytes, hn::Zero(kBytes))),
          hn::BitCast(kShorts, hn::InterleaveUpper(kBytes, bytes, hn::Zero(kBytes)))};
}

HWY_INLINE Shorts ThreeToOne(Shorts nearer, Shorts farther) {
  return hn::Add(hn::Mul(nearer, hn::Set(kShorts, 3)), farther);
}

// The upsamplers give the chroma of a vector of pixels. libjpeg alternates its rounding, so that it has no bias.

struct FullChroma {
  HWY_INLINE Widened At(const ChromaRows& rows, int x) const { return LoadWidened(rows.nearer + x); }
};

struct HalfHeightChroma {
  HWY_INLINE Widened At(const ChromaRows& rows, int x) const {
    const Widened nearer = LoadWidened(rows.nearer + x);
    const Widened farther = LoadWidened(rows.farther + x);
    return {hn::ShiftRight<2>(hn::Add(ThreeToOne(nearer.lower, farther.lower), hn::Set(kShorts, rounding))),
            hn::ShiftRight<2>(hn::Add(ThreeToOne(nearer.upper, farther.upper), hn::Set(kShorts, rounding)))};
  }

  int16_t rounding;
};

// At full height the nearer and the farther row are the same.
struct HalfWidthChroma {
  static HWY_INLINE Shorts BlendDown(const ChromaRows& rows, int x) {
    const hn::Half<BytesTag> half;
    return ThreeToOne(hn::PromoteTo(kShorts, hn::LoadU(half, rows.nearer + x)),
                      hn::PromoteTo(kShorts, hn::LoadU(half, rows.farther + x)));
  }

  HWY_INLINE Widened At(const ChromaRows& rows, int x) const {
    const Shorts own = BlendDown(rows, x / 2);
    const Shorts left = hn::Add(BlendDown(rows, x / 2 - reach), hn::Set(kShorts, even_rounding));
    const Shorts right = hn::Add(BlendDown(rows, x / 2 + reach), hn::Set(kShorts, odd_rounding));
    const Shorts even = hn::ShiftRight<4>(ThreeToOne(own, left));
    const Shorts odd = hn::ShiftRight<4>(ThreeToOne(own, right));
    return {hn::InterleaveLower(kShorts, even, odd), hn::InterleaveUpper(kShorts, even, odd)};
  }

  int reach;
  int16_t even_rounding;
  int16_t odd_rounding;
};

struct Rgb {
  Shorts red, green, blue;
};

// R = Y + 1.402 Cr, G = Y - 0.34414 Cb - 0.71414 Cr, B = Y + 1.772 Cb. Whole multiples are split off so that the rest
// fits in 16 bits, and each constant rounds as libjpeg's does for every value.
HWY_INLINE Rgb ToRgb(Shorts luma, Shorts stored_cb, Shorts stored_cr) {
  constexpr int16_t kRedFromCr = 13173;     // 0.402 x 2^15
  constexpr int16_t kBlueFromCb = -7471;    // -0.228 x 2^15
  constexpr int16_t kGreenFromCb = -22554;  // -0.34414 x 2^16
  constexpr int16_t kGreenFromCr = 18734;   // 0.28586 x 2^16
  const Shorts cb = hn::Sub(stored_cb, hn::Set(kShorts, 128));
  const Shorts cr = hn::Sub(stored_cr, hn::Set(kShorts, 128));
  const Ints half = hn::Set(kInts, 1 << 15);
  const Ints lower = hn::Add(WeighPairs(hn::InterleaveLower(kShorts, cb, cr), kGreenFromCb, kGreenFromCr), half);
  const Ints upper = hn::Add(WeighPairs(hn::InterleaveUpper(kShorts, cb, cr), kGreenFromCb, kGreenFromCr), half);
  return {hn::Add(hn::Add(luma, cr), hn::MulFixedPoint15(cr, hn::Set(kShorts, kRedFromCr))),
          hn::Add(hn::Sub(luma, cr), Pack(hn::ShiftRight<16>(lower), hn::ShiftRight<16>(upper))),
          hn::Add(hn::Add(luma, hn::Add(cb, cb)), hn::MulFixedPoint15(cb, hn::Set(kShorts, kBlueFromCb)))};
}

template <class Upsampler>
HWY_INLINE void ConvertRow(const YccRow row, const Upsampler upsampler, const Planes rgb, int y) {
  for (int x = 0; x < rgb.width; x += kVectorBytes) {
    const Widened luma = LoadWidened(row.luma + x);
    const Widened cb = upsampler.At(row.blue, x);
    const Widened cr = upsampler.At(row.red, x);
    const Rgb lower = ToRgb(luma.lower, cb.lower, cr.lower);
    const Rgb upper = ToRgb(luma.upper, cb.upper, cr.upper);
    hn::StoreU(Pack(lower.red, upper.red), kBytes, rgb.Row(0, y) + x);
    hn::StoreU(Pack(lower.green, upper.green), kBytes, rgb.Row(1, y) + x);
    hn::StoreU(Pack(lower.blue, upper.blue), kBytes, rgb.Row(2, y) + x);
  }
}

}  // namespace

void ConvertToRgb(const YccRow& row, const Planes& rgb, int y) {
  if (row.subsampling.width == 2) {
    const int reach = row.blends_across ? 1 : 0;
    const HalfWidthChroma half_height{.reach = reach, .even_rounding = 8, .odd_rounding = 7};
    const HalfWidthChroma full_height{.reach = reach, .even_rounding = 4, .odd_rounding = 8};
    ConvertRow(row, row.subsampling.height == 2 ? half_height : full_height, rgb, y);
  } else if (row.subsampling.height == 2) {
    ConvertRow(row, row.is_lower ? HalfHeightChroma{.rounding = 2} : HalfHeightChroma{.rounding = 1}, rgb, y);
  } else {
    ConvertRow(row, FullChroma{}, rgb, y);
  }
}

void DeinterleaveRgb(const uint8_t* pixels, const Planes& rgb, int y) {
  int x = 0;
  for (; x + kVectorBytes <= rgb.width; x += kVectorBytes) {
    Bytes red, green, blue;
    hn::LoadInterleaved3(kBytes, pixels + 3 * x, red, green, blue);
    hn::StoreU(red, kBytes, rgb.Row(0, y) + x);
    hn::StoreU(green, kBytes, rgb.Row(1, y) + x);
    hn::StoreU(blue, kBytes, rgb.Row(2, y) + x);
  }
  for (int c = 0; c < 3; ++c) {
    uint8_t* const row = rgb.Row(c, y);
    for (int rest = x, width = rgb.width; rest < width; ++rest) row[rest] = pixels[3 * rest + c];
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(ConvertToRgb);
void ConvertToRgb(const YccRow& row, const Planes& rgb, int y) { HWY_DYNAMIC_DISPATCH(ConvertToRgb)(row, rgb, y); }

HWY_EXPORT(DeinterleaveRgb);
void DeinterleaveRgb(const uint8_t* pixels, const Planes& rgb, int y) {
  HWY_DYNAMIC_DISPATCH(DeinterleaveRgb)(pixels, rgb, y);
}

}  // namespace seekless::image
#endif
