// Vectors of 32-bit lanes, one lane for each pixel. Highway includes this once for each instruction set.
//
// Kernels multiply and add in separate operations, since fused ones would round differently from one CPU to the next.
#if defined(SEEKLESS_TRANSFORM_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SEEKLESS_TRANSFORM_LANES_INL_H
#undef SEEKLESS_TRANSFORM_LANES_INL_H
#else
#define SEEKLESS_TRANSFORM_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatLanes = hn::CappedTag<float, 16>;
using IntLanes = hn::RebindToSigned<FloatLanes>;
using LevelBytes = hn::Rebind<uint8_t, FloatLanes>;
using FloatVec = hn::Vec<FloatLanes>;
using IntVec = hn::Vec<IntLanes>;

static HWY_INLINE FloatVec Splat(float value) { return hn::Set(FloatLanes(), value); }
static HWY_INLINE IntVec SplatInt(int32_t value) { return hn::Set(IntLanes(), value); }
static HWY_INLINE FloatVec ToFloats(IntVec value) { return hn::ConvertTo(FloatLanes(), value); }

// Rounds a value of magnitude below 2^22 to the nearest integer, halves to even, by pushing its fraction out of the
// mantissa. Highway's conversions spend more on overflow than on converting.
static HWY_INLINE IntVec Nearest(FloatVec value) {
  const FloatVec shifter = Splat(0x1.8p23f);
  return hn::Sub(hn::BitCast(IntLanes(), hn::Add(value, shifter)), hn::BitCast(IntLanes(), shifter));
}

static HWY_INLINE IntVec LoadIntLevels(const uint8_t* in) {
  return hn::PromoteTo(IntLanes(), hn::LoadU(LevelBytes(), in));
}
static HWY_INLINE FloatVec LoadLevels(const uint8_t* in) { return ToFloats(LoadIntLevels(in)); }

// Drops the fraction, as Pillow does, and clamps. Highway 1.0 clamps correctly only for values below 2^15.
static HWY_INLINE void StoreTruncated(FloatVec levels, uint8_t* out) {
  hn::StoreU(hn::DemoteTo(LevelBytes(), Nearest(hn::Floor(hn::Min(levels, Splat(255))))), LevelBytes(), out);
}

// Pillow's blend. A factor of 0 gives `plain`, 1 gives `image`, and more exaggerates the difference.
static HWY_INLINE FloatVec Blend(FloatVec plain, FloatVec image, float factor) {
  return hn::Add(plain, hn::Mul(Splat(factor), hn::Sub(image, plain)));
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
