#include <algorithm>

#include "image/jpeg/idct.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/idct_simd.cc"
#include <hwy/foreach_target.h>

#include "image/simd_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// Each 128-bit half of a vector works on a block of its own. The comments describe one half.

constexpr int kCosineBits = 13;
constexpr int kBitsBetweenPasses = 2;
constexpr int kColumnShift = kCosineBits - kBitsBetweenPasses;
constexpr int kRowShift = kCosineBits + kBitsBetweenPasses + 3;

// The inputs of four one-dimensional transforms, as pairs of frequencies.
struct Frequencies {
  Shorts f04, f26, f13, f57;
};

// Four of their outputs.
struct Samples {
  Ints s0, s1, s2, s3;
};

// All eight. Structures of vectors are never default-constructed, which GCC cannot do with NEON's.
struct Outputs {
  Samples first, last;
};

// Outputs i and 7 - i.
struct Mirrored {
  Ints early, late;
};

template <int kShift>
HWY_INLINE Mirrored Butterfly(Ints even, Ints odd) {
  return {hn::ShiftRight<kShift>(hn::Add(even, odd)), hn::ShiftRight<kShift>(hn::Sub(even, odd))};
}

HWY_INLINE Ints OddPart(const Frequencies& in, int16_t w1, int16_t w3, int16_t w5, int16_t w7) {
  return hn::Add(WeighPairs(in.f13, w1, w3), WeighPairs(in.f57, w5, w7));
}

// libjpeg's factored transform rounds only at its end, so multiplying it out changes no result. The weights are its
// cosines, scaled by 2^13 sqrt(2), with the last digit as the factors leave it.
template <int kShift, int kLevel>
HWY_INLINE Outputs Transform(const Frequencies& in) {
  const Ints offset = hn::Set(kInts, (kLevel << kShift) + (1 << (kShift - 1)));
  const Ints sum04 = hn::Add(WeighPairs(in.f04, 8192, 8192), offset);
  const Ints outer26 = WeighPairs(in.f26, 10703, 4433);
  const Mirrored m0 = Butterfly<kShift>(hn::Add(sum04, outer26), OddPart(in, 11363, 9633, 6437, 2260));
  const Mirrored m3 = Butterfly<kShift>(hn::Sub(sum04, outer26), OddPart(in, 2260, -6436, 9633, -11363));
  const Ints difference04 = hn::Add(WeighPairs(in.f04, 8192, -8192), offset);
  const Ints inner26 = WeighPairs(in.f26, 4433, -10704);
  const Mirrored m1 = Butterfly<kShift>(hn::Add(difference04, inner26), OddPart(in, 9633, -2259, -11362, -6436));
  const Mirrored m2 = Butterfly<kShift>(hn::Sub(difference04, inner26), OddPart(in, 6437, -11362, 2261, 9633));
  return {{m0.early, m1.early, m2.early, m3.early}, {m3.late, m2.late, m1.late, m0.late}};
}

HWY_INLINE Shorts Dequantize(const int16_t* block, const int16_t* factors, int vector) {
  const int offset = vector * kPairVectorCoefficients;
  return hn::Mul(hn::LoadU(kShorts, block + offset), hn::Load(kShorts, factors + offset));
}

// `group` 0 is columns 0 4 2 6, and 1 is columns 1 3 5 7.
HWY_INLINE Outputs TransformColumns(const int16_t* block, const int16_t* factors, int group) {
  return Transform<kColumnShift, 0>({Dequantize(block, factors, group), Dequantize(block, factors, 2 + group),
                                     Dequantize(block, factors, 4 + group), Dequantize(block, factors, 6 + group)});
}

// Regroups four rows, given as their even and their odd columns, by pairs of columns.
HWY_INLINE Frequencies Transpose(const Samples& even, const Samples& odd) {
  const hn::Repartition<int64_t, IntsTag> longs;
  const Ints row0 = hn::BitCast(kInts, Pack(even.s0, odd.s0));
  const Ints row1 = hn::BitCast(kInts, Pack(even.s1, odd.s1));
  const Ints row2 = hn::BitCast(kInts, Pack(even.s2, odd.s2));
  const Ints row3 = hn::BitCast(kInts, Pack(even.s3, odd.s3));
  const auto even01 = hn::BitCast(longs, hn::InterleaveLower(kInts, row0, row1));
  const auto even23 = hn::BitCast(longs, hn::InterleaveLower(kInts, row2, row3));
  const auto odd01 = hn::BitCast(longs, hn::InterleaveUpper(kInts, row0, row1));
  const auto odd23 = hn::BitCast(longs, hn::InterleaveUpper(kInts, row2, row3));
  return {hn::BitCast(kShorts, hn::InterleaveLower(longs, even01, even23)),
          hn::BitCast(kShorts, hn::InterleaveUpper(longs, even01, even23)),
          hn::BitCast(kShorts, hn::InterleaveLower(longs, odd01, odd23)),
          hn::BitCast(kShorts, hn::InterleaveUpper(longs, odd01, odd23))};
}

// Clamps four columns of four rows to bytes, with a row in each 32-bit lane.
HWY_INLINE Ints ToRows(const Samples& columns) {
  alignas(16) static constexpr uint8_t kTransposed[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const Bytes bytes = Pack(Pack(columns.s0, columns.s1), Pack(columns.s2, columns.s3));
  return hn::BitCast(kInts, hn::TableLookupBytes(bytes, hn::LoadDup128(kBytes, kTransposed)));
}

// Each half of `rows` holds two rows of its block.
HWY_INLINE void StoreTwoRows(Ints rows, uint8_t* out, ptrdiff_t stride) {
  if constexpr (kHalves == 2) {
    alignas(32) static constexpr int32_t kByRow[] = {0, 1, 4, 5, 2, 3, 6, 7};
    rows = hn::TableLookupLanes(rows, hn::SetTableIndices(kInts, kByRow));
  }
  const hn::Half<BytesTag> row;
  hn::StoreU(hn::LowerHalf(row, hn::BitCast(kBytes, rows)), row, out);
  hn::StoreU(hn::UpperHalf(row, hn::BitCast(kBytes, rows)), row, out + stride);
}

HWY_INLINE void TransformFourRows(const Frequencies& rows, uint8_t* out, ptrdiff_t stride) {
  const Outputs columns = Transform<kRowShift, 128>(rows);
  const Ints left = ToRows(columns.first);
  const Ints right = ToRows(columns.last);
  StoreTwoRows(hn::InterleaveLower(kInts, left, right), out, stride);
  StoreTwoRows(hn::InterleaveUpper(kInts, left, right), out + 2 * stride, stride);
}

HWY_INLINE void TransformBlocks(const int16_t* blocks, const int16_t* factors, uint8_t* out, ptrdiff_t stride) {
  const Outputs even = TransformColumns(blocks, factors, 0);
  const Outputs odd = TransformColumns(blocks, factors, 1);
  const Frequencies top = Transpose(even.first, odd.first);
  const Frequencies bottom = Transpose(even.last, odd.last);
  TransformFourRows(top, out, stride);
  TransformFourRows(bottom, out + 4 * stride, stride);
}

}  // namespace

void InverseDct(int16_t* band, int blocks, int begin, int end, const PairQuantization& quantization, uint8_t* out,
                ptrdiff_t stride) {
  for (int pair = 0; pair < blocks; pair += 2) {
    // A right block on its own is loaded as if it were a left one. What follows it in memory yields the spare block.
    for (int block = std::max(pair, begin); block < std::min(pair + 2, end); block += kHalves) {
      TransformBlocks(band + BlockOffset(block), quantization.factors, out + (block - begin) * kBlockSide, stride);
    }
    int16_t* const coefficients = band + BlockOffset(pair);
#pragma GCC unroll 16
    for (int i = 0; i < kPairCoefficients; i += kVectorBytes / 2)
      hn::Store(hn::Zero(kShorts), kShorts, coefficients + i);
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(InverseDct);
void InverseDct(int16_t* band, int blocks, int begin, int end, const PairQuantization& quantization, uint8_t* out,
                ptrdiff_t stride) {
  HWY_DYNAMIC_DISPATCH(InverseDct)(band, blocks, begin, end, quantization, out, stride);
}

}  // namespace seekless::image
#endif
