// Vector types and operations that the pixel kernels share. Highway includes this once for each target.
#if defined(SEEKLESS_IMAGE_SIMD_OPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SEEKLESS_IMAGE_SIMD_OPS_INL_H_
#undef SEEKLESS_IMAGE_SIMD_OPS_INL_H_
#else
#define SEEKLESS_IMAGE_SIMD_OPS_INL_H_
#endif

#include "image/simd.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Unnamed, since files differ in their vectors.
namespace {

// A vector is one or two 128-bit halves, and most shuffles stay within a half. A file that can work on four such parts
// defines SEEKLESS_WIDEST_VECTORS.
#ifdef SEEKLESS_WIDEST_VECTORS
inline constexpr int kVectorBytes = HWY_MAX_BYTES < 32 ? 16 : HWY_MAX_BYTES < 64 ? 32 : 64;
#else
inline constexpr int kVectorBytes = HWY_MAX_BYTES < 32 ? 16 : 32;
#endif
inline constexpr int kHalfBytes = 16;
inline constexpr int kHalves = kVectorBytes / kHalfBytes;

using BytesTag = hn::FixedTag<uint8_t, kVectorBytes>;
using ShortsTag = hn::Repartition<int16_t, BytesTag>;
using IntsTag = hn::Repartition<int32_t, BytesTag>;
using Bytes = hn::Vec<BytesTag>;
using Shorts = hn::Vec<ShortsTag>;
using Ints = hn::Vec<IntsTag>;
inline constexpr BytesTag kBytes;
inline constexpr ShortsTag kShorts;
inline constexpr IntsTag kInts;

// Lane i is v[2i] * even + v[2i + 1] * odd.
HWY_INLINE Ints WeighPairs(Shorts v, int16_t even, int16_t odd) {
  const Shorts weights = hn::BitCast(kShorts, hn::Set(kInts, odd * 0x10000 + static_cast<uint16_t>(even)));
  Ints rest = hn::Zero(kInts);
  const Ints sums = hn::ReorderWidenMulAccumulate(kInts, v, weights, hn::Zero(kInts), rest);
  return hn::RearrangeToOddPlusEven(sums, rest);
}

// Both narrow with saturation. Each half of the result holds that half of `a`, then that half of `b`.
HWY_INLINE Shorts Pack(Ints a, Ints b) { return hn::ReorderDemote2To(kShorts, a, b); }
HWY_INLINE Bytes Pack(Shorts a, Shorts b) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2 && defined(SEEKLESS_WIDEST_VECTORS)  // Highway 1.0 has no such operation
  return Bytes{_mm512_packus_epi16(a.raw, b.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return Bytes{_mm256_packus_epi16(a.raw, b.raw)};
#else
  const hn::Half<BytesTag> half;
  return hn::Combine(kBytes, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

}  // namespace
}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
