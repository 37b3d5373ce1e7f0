#include <algorithm>
#include <cstring>

#include "image/jpeg/idct.h"
#include "image/jpeg/idct_weights.h"
#include "image/simd.h"

#define SEEKLESS_WIDEST_VECTORS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/jpeg/idct_simd.cc"
#include <hwy/foreach_target.h>

#include "image/simd_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// Each 128-bit half of a vector works on a block of its own. The comments describe one half.

constexpr int kMidGrey = 128;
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

HWY_INLINE Ints OddPart(const Frequencies& in, const int (&weights)[8]) {
  return hn::Add(WeighPairs(in.f13, weights[1], weights[3]), WeighPairs(in.f57, weights[5], weights[7]));
}

// Outputs 0 and 3 share their even frequencies' products, and so do 1 and 2. `kLevel` is added to every output.
template <int kShift, int kLevel>
HWY_INLINE Outputs Transform(const Frequencies& in) {
  const Ints offset = hn::Set(kInts, (kLevel << kShift) + (1 << (kShift - 1)));
  const Ints sum04 = hn::Add(WeighPairs(in.f04, kWeightsOf8[0][0], kWeightsOf8[0][4]), offset);
  const Ints outer26 = WeighPairs(in.f26, kWeightsOf8[0][2], kWeightsOf8[0][6]);
  const Mirrored m0 = Butterfly<kShift>(hn::Add(sum04, outer26), OddPart(in, kWeightsOf8[0]));
  const Mirrored m3 = Butterfly<kShift>(hn::Sub(sum04, outer26), OddPart(in, kWeightsOf8[3]));
  const Ints difference04 = hn::Add(WeighPairs(in.f04, kWeightsOf8[1][0], kWeightsOf8[1][4]), offset);
  const Ints inner26 = WeighPairs(in.f26, kWeightsOf8[1][2], kWeightsOf8[1][6]);
  const Mirrored m1 = Butterfly<kShift>(hn::Add(difference04, inner26), OddPart(in, kWeightsOf8[1]));
  const Mirrored m2 = Butterfly<kShift>(hn::Sub(difference04, inner26), OddPart(in, kWeightsOf8[2]));
  return {{m0.early, m1.early, m2.early, m3.early}, {m3.late, m2.late, m1.late, m0.late}};
}

HWY_INLINE Shorts Dequantize(const int16_t* block, const int16_t* factors, int vector) {
  const int offset = vector * kPairVectorCoefficients;
#if HWY_MAX_BYTES < 64
  return hn::Mul(hn::LoadU(kShorts, block + offset), hn::Load(kShorts, factors + offset));
#else
  const hn::Half<ShortsTag> pair;
  const Shorts two_pairs =
      hn::Combine(kShorts, hn::Load(pair, block + kPairCoefficients + offset), hn::Load(pair, block + offset));
  return hn::Mul(two_pairs, Shorts{_mm512_broadcast_i64x4(hn::Load(pair, factors + offset).raw)});
#endif
}

// `group` 0 is columns 0 4 2 6, and 1 is columns 1 3 5 7.
HWY_INLINE Frequencies LoadColumns(const int16_t* block, const int16_t* factors, int group) {
  return {Dequantize(block, factors, group), Dequantize(block, factors, 2 + group),
          Dequantize(block, factors, 4 + group), Dequantize(block, factors, 6 + group)};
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

// Where a vector's blocks go. Those outside [first, end) are not wanted.
struct Squares {
  uint8_t* out;  // of block `first`
  ptrdiff_t stride;
  int first;
  int end;
};

// Each half of `rows` holds two rows of its block. A pair is written whole.
HWY_INLINE void StoreTwoRows(Ints rows, const Squares& squares, int y) {
  uint8_t* const out = squares.out + y * squares.stride;
#if HWY_MAX_BYTES < 64
  if constexpr (kHalves == 2) {
    alignas(32) static constexpr int32_t kByRow[] = {0, 1, 4, 5, 2, 3, 6, 7};
    rows = hn::TableLookupLanes(rows, hn::SetTableIndices(kInts, kByRow));
  }
  const hn::Half<BytesTag> row;
  hn::StoreU(hn::LowerHalf(row, hn::BitCast(kBytes, rows)), row, out);
  hn::StoreU(hn::UpperHalf(row, hn::BitCast(kBytes, rows)), row, out + squares.stride);
#else
  const __m512i by_row = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), rows.raw);
  const __mmask8 wanted = (1 << squares.end) - (1 << squares.first);
  uint8_t* const left = out - squares.first * kBlockSide;
  _mm256_mask_storeu_epi64(left, wanted, _mm512_castsi512_si256(by_row));
  _mm256_mask_storeu_epi64(left + squares.stride, wanted, _mm512_extracti64x4_epi64(by_row, 1));
#endif
}

HWY_INLINE void TransformFourRows(const Frequencies& rows, const Squares& squares, int y) {
  const Outputs columns = Transform<kRowShift, kMidGrey>(rows);
  const Ints left = ToRows(columns.first);
  const Ints right = ToRows(columns.last);
  StoreTwoRows(hn::InterleaveLower(kInts, left, right), squares, y);
  StoreTwoRows(hn::InterleaveUpper(kInts, left, right), squares, y + 2);
}

HWY_INLINE void TransformBlocks(const int16_t* blocks, const int16_t* factors, const Squares& squares) {
  const Outputs even = Transform<kColumnShift, 0>(LoadColumns(blocks, factors, 0));
  const Outputs odd = Transform<kColumnShift, 0>(LoadColumns(blocks, factors, 1));
  const Frequencies top = Transpose(even.first, odd.first);
  const Frequencies bottom = Transpose(even.last, odd.last);
  TransformFourRows(top, squares, 0);
  TransformFourRows(bottom, squares, 4);
}

// Each output is the mean of 8 / kSide of the full transform's. The weights give their sum, and the wider shift divides
// it. Where there are only two outputs, they are given twice.
template <int kSide, int kShift, int kLevel>
HWY_INLINE Samples TransformReduced(const Frequencies& in) {
  constexpr int kWiderShift = kShift + (kSide == 4 ? 1 : 2);
  const Ints offset = hn::Set(kInts, (kLevel << kWiderShift) + (1 << (kWiderShift - 1)));
  // The weight of frequency 0 may be 2^15, which fits only as a negative number.
  const Ints mean = hn::Sub(offset, WeighPairs(in.f04, -(kSide == 4 ? kWeightsOf4 : kWeightsOf2)[0][0], 0));
  if constexpr (kSide == 2) {
    const Mirrored m = Butterfly<kWiderShift>(mean, OddPart(in, kWeightsOf2[0]));
    return {m.early, m.late, m.early, m.late};
  } else {
    const Ints even26 = WeighPairs(in.f26, kWeightsOf4[0][2], kWeightsOf4[0][6]);
    const Mirrored m0 = Butterfly<kWiderShift>(hn::Add(mean, even26), OddPart(in, kWeightsOf4[0]));
    const Mirrored m1 = Butterfly<kWiderShift>(hn::Sub(mean, even26), OddPart(in, kWeightsOf4[1]));
    return {m0.early, m1.early, m1.late, m0.late};
  }
}

template <int kSide>
HWY_INLINE void TransformBlocksReduced(const int16_t* blocks, const int16_t* factors, const Squares& squares) {
  const Samples even = TransformReduced<kSide, kColumnShift, 0>(LoadColumns(blocks, factors, 0));
  const Samples odd = TransformReduced<kSide, kColumnShift, 0>(LoadColumns(blocks, factors, 1));
  alignas(kVectorBytes) int32_t rows[kHalves][4];
  hn::Store(ToRows(TransformReduced<kSide, kRowShift, kMidGrey>(Transpose(even, odd))), kInts, rows[0]);
  for (int half = squares.first; half < squares.end; ++half) {
    uint8_t* const out = squares.out + (half - squares.first) * kSide;
    for (int y = 0; y < kSide; ++y) std::memcpy(out + y * squares.stride, &rows[half][y], kSide);
  }
}

// The DC coefficient is eight times a block's mean.
HWY_INLINE void AverageBlocks(const int16_t* blocks, const int16_t* factors, const Squares& squares) {
  for (int half = squares.first; half < squares.end; ++half) {
    squares.out[half - squares.first] =
        std::clamp(((blocks[BlockOffset(half)] * factors[0] + 4) >> 3) + kMidGrey, 0, 255);
  }
}

template <int kSide>
HWY_NOINLINE void TransformBand(int16_t* band, int blocks, int begin, int end, const int16_t* factors, uint8_t* out,
                                ptrdiff_t stride) {
  for (int block = begin; block < end;) {
    // Four blocks are loaded from the start of a pair. With two, a pair's right block can be loaded as a left one. The
    // other half then makes a block of rubbish, which lands in the place of block `end` or is overwritten by the next.
    const int first = kHalves == 4 ? block % 2 : 0;
    const int count = std::min(end - block, kHalves == 1 ? 1 : kHalves - block % 2);
    const int16_t* const coefficients = band + BlockOffset(block - first);
    const Squares squares{out + (block - begin) * kSide, stride, first, first + count};
    if constexpr (kSide == kBlockSide) {
      TransformBlocks(coefficients, factors, squares);
    } else if constexpr (kSide == 1) {
      AverageBlocks(coefficients, factors, squares);
    } else {
      TransformBlocksReduced<kSide>(coefficients, factors, squares);
    }
    block += count;
  }
  for (int pair = 0; pair < blocks; pair += 2) {
    int16_t* coefficients = band + BlockOffset(pair);
    asm("" : "+r"(coefficients));  // or the loop becomes a call of memset
#pragma GCC unroll 16
    for (int i = 0; i < kPairCoefficients; i += kVectorBytes / 2) {
      hn::Store(hn::Zero(kShorts), kShorts, coefficients + i);
    }
  }
}

}  // namespace

void InverseDct(int16_t* band, int blocks, int begin, int end, const PairQuantization& quantization, int side,
                uint8_t* out, ptrdiff_t stride) {
  switch (side) {
    case 1:
      return TransformBand<1>(band, blocks, begin, end, quantization.factors, out, stride);
    case 2:
      return TransformBand<2>(band, blocks, begin, end, quantization.factors, out, stride);
    case 4:
      return TransformBand<4>(band, blocks, begin, end, quantization.factors, out, stride);
    default:
      return TransformBand<kBlockSide>(band, blocks, begin, end, quantization.factors, out, stride);
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(InverseDct);
void InverseDct(int16_t* band, int blocks, int begin, int end, const PairQuantization& quantization, int side,
                uint8_t* out, ptrdiff_t stride) {
  HWY_DYNAMIC_DISPATCH(InverseDct)(band, blocks, begin, end, quantization, side, out, stride);
}

}  // namespace seekless::image
#endif
