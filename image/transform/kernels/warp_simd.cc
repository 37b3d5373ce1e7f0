#include "image/simd.h"
#include "image/transform/kernels/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/transform/kernels/warp_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/transform/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// The result is truncated, so rounding error must not take a flat area just below its level.
constexpr float kTruncationGuard = 1e-3f;

// The weight of one of kTaps neighbours, for a point `t` of the way between the middle two. Pillow's warps use the
// cubic with a = -1, where its resize has -0.5.
template <int kTaps, int kTap>
HWY_INLINE FloatVec TapWeight(FloatVec t) {
  const FloatVec rest = hn::Sub(Splat(1), t);
  if (kTaps == 2) return kTap == 0 ? rest : t;
  const FloatVec nearness = kTap < 2 ? rest : t;
  const FloatVec bulge = hn::Mul(hn::Mul(t, rest), nearness);
  return kTap == 0 || kTap == 3 ? hn::Neg(bulge) : hn::Add(nearness, bulge);
}

template <int kByte>
HWY_INLINE FloatVec LevelInByte(IntVec quad) {
  const auto shifted = hn::ShiftRight<8 * kByte>(hn::BitCast(hn::RebindToUnsigned<IntLanes>(), quad));
  const IntVec bits = hn::BitCast(IntLanes(), shifted);
  return ToFloats(kByte == 3 ? bits : hn::And(bits, SplatInt(0xff)));
}

// One gather brings each lane the four bytes from its offset on, which are all its taps in this row.
template <int kTaps>
HWY_INLINE FloatVec FilterAcross(const uint8_t* row, IntVec offsets, FloatVec t) {
  HWY_DASSERT(hn::AllFalse(IntLanes(), hn::Lt(offsets, hn::Zero(IntLanes()))));
  const IntVec quad = hn::GatherOffset(IntLanes(), reinterpret_cast<const int32_t*>(row), offsets);
  const FloatVec left = hn::Add(hn::Mul(LevelInByte<0>(quad), TapWeight<kTaps, 0>(t)),
                                hn::Mul(LevelInByte<1>(quad), TapWeight<kTaps, 1>(t)));
  if (kTaps == 2) return left;
  return hn::Add(left, hn::Add(hn::Mul(LevelInByte<2>(quad), TapWeight<kTaps, 2>(t)),
                               hn::Mul(LevelInByte<3>(quad), TapWeight<kTaps, 3>(t))));
}

template <int kTaps>
HWY_INLINE FloatVec FilterSquare(const uint8_t* top, ptrdiff_t stride, IntVec offsets, FloatVec tx, FloatVec ty) {
  const FloatVec upper = hn::Add(hn::Mul(FilterAcross<kTaps>(top, offsets, tx), TapWeight<kTaps, 0>(ty)),
                                 hn::Mul(FilterAcross<kTaps>(top + stride, offsets, tx), TapWeight<kTaps, 1>(ty)));
  if (kTaps == 2) return upper;
  const FloatVec lower = hn::Add(hn::Mul(FilterAcross<kTaps>(top + 2 * stride, offsets, tx), TapWeight<kTaps, 2>(ty)),
                                 hn::Mul(FilterAcross<kTaps>(top + 3 * stride, offsets, tx), TapWeight<kTaps, 3>(ty)));
  return hn::Add(upper, lower);
}

// The pixel at or before `position`. The limits keep lanes beyond the end of the row inside the border.
HWY_INLINE FloatVec PixelBefore(FloatVec position, int length) {
  constexpr int kLargestExactFloat = 1 << 24;
  return hn::Min(hn::Max(hn::Floor(position), Splat(-1)), Splat(HWY_MIN(length - 1, kLargestExactFloat)));
}

template <int kTaps>
void FilterRow(const Planes in, const Affine map, int y, int first, int last, const Planes out) {
  constexpr int kTapsBefore = kTaps / 2 - 1;
  const bool keeps_rows = map.yx == 0 && map.yy == 1 && map.y0 == 0;
  const FloatVec first_x = Splat(map.SourceX(first, y) - 0.5);
  const FloatVec first_y = Splat(map.SourceY(first, y) - 0.5);
  const FloatVec lane = hn::Iota(FloatLanes(), 0);
  for (int x = first; x < last; x += hn::Lanes(FloatLanes())) {
    // Counted from the row's first pixel, not the vector's, so that every vector width rounds alike.
    const FloatVec steps = hn::Add(lane, Splat(x - first));
    const FloatVec from_x = hn::Add(first_x, hn::Mul(steps, Splat(map.xx)));
    const FloatVec from_y = hn::Add(first_y, hn::Mul(steps, Splat(map.yx)));
    const FloatVec column = PixelBefore(from_x, in.width);
    const FloatVec row = PixelBefore(from_y, in.height);
    const FloatVec tx = hn::Sub(from_x, column);
    const FloatVec ty = hn::Sub(from_y, row);
    // A gather's offsets must not be negative, so they count from the border's pixel (-1, -1).
    const IntVec offsets = hn::Add(hn::Mul(hn::ConvertTo(IntLanes(), row), SplatInt(in.row_stride)),
                                   hn::Add(hn::ConvertTo(IntLanes(), column), SplatInt(in.row_stride + 1)));
    for (int c = 0; c < in.channels; ++c) {
      const uint8_t* plane = in.Row(c, -1) - 1 - kTapsBefore;
      const FloatVec level =
          keeps_rows ? FilterAcross<kTaps>(plane, offsets, tx)
                     : FilterSquare<kTaps>(plane - kTapsBefore * in.row_stride, in.row_stride, offsets, tx, ty);
      StoreTruncated(hn::Add(level, Splat(kTruncationGuard)), out.Row(c, y) + x);
    }
  }
}

}  // namespace

void InterpolateRow(const Planes& in, const Affine& map, Interpolation filter, int y, int first, int last,
                    const Planes& out) {
  if (filter == Interpolation::kBicubic) {
    FilterRow<4>(in, map, y, first, last, out);
  } else {
    FilterRow<2>(in, map, y, first, last, out);
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(InterpolateRow);

void InterpolateRow(const Planes& in, const Affine& map, Interpolation filter, int y, int first, int last,
                    const Planes& out) {
  HWY_DYNAMIC_DISPATCH(InterpolateRow)(in, map, filter, y, first, last, out);
}

}  // namespace seekless::image
#endif
