#include <algorithm>

#include "image/codecs/png_filters.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/codecs/png_filters_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

enum Filter : uint8_t { kNone = 0, kSub = 1, kUp = 2, kAverage = 3, kPaeth = 4 };

// Each pixel depends on the one before, so a vector holds the samples of one pixel. Its spare lanes compute rubbish,
// which the next pixel overwrites.
using PixelTag = hn::FixedTag<int16_t, kUnfilterSlackBytes>;
using Pixel = hn::Vec<PixelTag>;
constexpr PixelTag kPixel;
constexpr hn::Rebind<uint8_t, PixelTag> kStoredPixel;

template <Filter kFilter>
HWY_INLINE Pixel Predict(Pixel left, Pixel above, Pixel corner) {
  if constexpr (kFilter == kSub) {
    return left;
  } else if constexpr (kFilter == kAverage) {
    return hn::ShiftRight<1>(hn::Add(left, above));
  } else {
    // Paeth's predictor is the neighbour nearest to left + above - corner. Solving its three comparisons for the
    // smaller and the larger of left and above leaves two, against one threshold, and little that waits for `left`.
    const Pixel threshold = hn::Sub(hn::Sub(hn::Add(corner, hn::Add(corner, corner)), above), left);
    const Pixel smaller = hn::Min(left, above);
    const Pixel larger = hn::Max(left, above);
    return hn::IfThenElse(hn::Gt(threshold, smaller), hn::IfThenElse(hn::Gt(larger, threshold), corner, smaller),
                          larger);
  }
}

template <Filter kFilter>
HWY_INLINE void UnfilterPixels(const uint8_t* differences, const uint8_t* above, size_t pixel_bytes, size_t bytes,
                               uint8_t* out) {
  const hn::Repartition<uint8_t, PixelTag> halves;  // adding these wraps around as the filters do
  Pixel left = hn::Zero(kPixel);
  Pixel corner = hn::Zero(kPixel);
  for (size_t at = 0; at < bytes; at += pixel_bytes) {
    const Pixel upper = hn::PromoteTo(kPixel, hn::LoadU(kStoredPixel, above + at));
    const Pixel difference = hn::PromoteTo(kPixel, hn::LoadU(kStoredPixel, differences + at));
    const Pixel predicted = Predict<kFilter>(left, upper, corner);
    left = hn::BitCast(kPixel, hn::Add(hn::BitCast(halves, predicted), hn::BitCast(halves, difference)));
    corner = upper;
    hn::StoreU(hn::DemoteTo(kStoredPixel, left), kStoredPixel, out + at);
  }
}

}  // namespace

bool UnfilterPngRow(const uint8_t* filtered, const uint8_t* above, size_t pixel_bytes, size_t bytes, uint8_t* out) {
  const uint8_t* const differences = filtered + 1;
  switch (filtered[0]) {
    case kNone:
      std::copy_n(differences, bytes, out);
      return true;
    case kSub:
      UnfilterPixels<kSub>(differences, above, pixel_bytes, bytes, out);
      return true;
    case kUp:
      for (size_t at = 0; at < bytes; ++at) out[at] = static_cast<uint8_t>(differences[at] + above[at]);
      return true;
    case kAverage:
      UnfilterPixels<kAverage>(differences, above, pixel_bytes, bytes, out);
      return true;
    case kPaeth:
      UnfilterPixels<kPaeth>(differences, above, pixel_bytes, bytes, out);
      return true;
    default:
      return false;
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(UnfilterPngRow);
bool UnfilterPngRow(const uint8_t* filtered, const uint8_t* above, size_t pixel_bytes, size_t bytes, uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(UnfilterPngRow)(filtered, above, pixel_bytes, bytes, out);
}

}  // namespace seekless::image
#endif
