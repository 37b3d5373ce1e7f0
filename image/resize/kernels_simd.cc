#include <cstring>

#include "image/resize/kernels.h"
#include "image/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/resize/kernels_simd.cc"
#include <hwy/foreach_target.h>

#include "image/simd_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace seekless::image::HWY_NAMESPACE {
namespace {

// A vector covers a whole octet, or one half of it. As a template argument, 0 taps means a number known at run time.

HWY_INLINE Ints LoadOctet(const Octet& octet, int half) { return hn::Load(kInts, octet.lanes + half * kQuadColumns); }

HWY_INLINE Bytes LoadWindows(const uint8_t* row, const int32_t* offsets) {
#if HWY_MAX_BYTES < 32
  return hn::LoadU(kBytes, row + offsets[0]);
#else
  const hn::Half<BytesTag> window;
  return hn::Combine(kBytes, hn::LoadU(window, row + offsets[1]), hn::LoadU(window, row + offsets[0]));
#endif
}

HWY_INLINE Ints AddTap(Ints sum, Bytes windows, Ints shuffle, Ints weights) {
  const Ints samples = hn::BitCast(kInts, hn::TableLookupBytesOr0(windows, hn::BitCast(kBytes, shuffle)));
  return hn::Add(sum, hn::Mul(samples, weights));
}

HWY_INLINE Ints OneHalf() { return hn::Set(kInts, 1 << (kWeightBits - 1)); }

template <bool kClamp>
HWY_INLINE void StoreSums(Ints sums, Octet& octet, int half) {
  Ints samples = hn::ShiftRight<kWeightBits>(sums);
  if (kClamp) samples = hn::Min(hn::Max(samples, hn::Zero(kInts)), hn::Set(kInts, 255));
  hn::Store(samples, kInts, octet.lanes + half * kQuadColumns);
}

// All planes at once, so that they share each load from the plan. Only the run-time form clamps.
template <int kPlanes, int kTaps>
HWY_INLINE void FilterNarrow(const ColumnPlan& plan, const uint8_t* row, ptrdiff_t plane_stride, Octet* out) {
  const int taps = kTaps != 0 ? kTaps : plan.taps;
  const ptrdiff_t octets = plan.octets;
  const Octet* table = plan.table.data();
  const int32_t* offsets = plan.offsets.data();
  for (const Octet* const end = out + octets; out != end; ++out, table += 1 + taps, offsets += 2) {
    for (int half = 0; half < 2; half += kHalves) {
      Bytes windows[kPlanes];
      Ints sums[kPlanes];
#pragma GCC unroll 3
      for (int p = 0; p < kPlanes; ++p) {
        windows[p] = LoadWindows(row + p * plane_stride, offsets + half);
        sums[p] = OneHalf();
      }
      Ints shuffle = LoadOctet(table[0], half);
#pragma GCC unroll 5
      for (int tap = 0; tap < taps; ++tap) {
        const Ints weights = LoadOctet(table[1 + tap], half);
#pragma GCC unroll 3
        for (int p = 0; p < kPlanes; ++p) sums[p] = AddTap(sums[p], windows[p], shuffle, weights);
        shuffle = hn::Add(shuffle, hn::Set(kInts, 1));
      }
#pragma GCC unroll 3
      for (int p = 0; p < kPlanes; ++p) StoreSums<kTaps == 0>(sums[p], out[p * octets], half);
    }
  }
}

// Four partial sums of one column in each half.
HWY_INLINE Ints SumColumn(const uint8_t* row, const int32_t* offsets, const Octet* weights, int half, int quads) {
  constexpr int kWindowQuads = kWindowSamples / kQuadColumns;
  alignas(16) static constexpr int32_t kFirstQuad[] = {kZeroUpperBytes, kZeroUpperBytes | 1, kZeroUpperBytes | 2,
                                                       kZeroUpperBytes | 3};
  Ints sums = hn::Zero(kInts);
  for (int first = 0; first < quads; first += kWindowQuads, row += kWindowSamples) {
    const Bytes windows = LoadWindows(row, offsets + half);
#pragma GCC unroll 4
    for (int quad = 0; quad < kWindowQuads; ++quad) {
      if (first + quad == quads) break;
      const Ints shuffle = hn::Add(hn::LoadDup128(kInts, kFirstQuad), hn::Set(kInts, quad * kQuadColumns));
      sums = AddTap(sums, windows, shuffle, LoadOctet(weights[first + quad], half));
    }
  }
  return sums;
}

// In each half: a0 + a2, b0 + b2, a1 + a3, b1 + b3.
HWY_INLINE Ints Fold(Ints a, Ints b) {
  return hn::Add(hn::InterleaveLower(kInts, a, b), hn::InterleaveUpper(kInts, a, b));
}

template <int kTaps>
void FilterWide(const ColumnPlan& plan, const uint8_t* row, Octet* out) {
  const int taps = kTaps != 0 ? kTaps : plan.taps;
  const int quads = taps / kQuadColumns;
  const Octet* table = plan.table.data();
  const int32_t* offsets = plan.offsets.data();
  for (const Octet* const end = out + plan.octets; out != end; ++out, table += taps, offsets += 2 * kQuadColumns) {
    for (int half = 0; half < 2; half += kHalves) {
      Ints columns[kQuadColumns];
#pragma GCC unroll 4
      for (int i = 0; i < kQuadColumns; ++i)
        columns[i] = SumColumn(row, offsets + 2 * i, table + i * quads, half, quads);
      const Ints sums = Fold(Fold(columns[0], columns[2]), Fold(columns[1], columns[3]));
      StoreSums<true>(hn::Add(sums, OneHalf()), *out, half);
    }
  }
}

template <int kTaps>
HWY_INLINE void SumRows(std::span<const Octet* const> rows, const int32_t* weights, const Planes out, int y) {
  const int taps = kTaps != 0 ? kTaps : static_cast<int>(rows.size());
  const int groups = (out.width + kGroupColumns - 1) / kGroupColumns;
  ptrdiff_t octet = 0;
  for (int plane = 0; plane < out.channels; ++plane) {
    alignas(32) uint8_t narrow_row[kGroupColumns];
    uint8_t* const row = out.width < kGroupColumns ? narrow_row : out.Row(plane, y);
    for (int group = 0; group < groups; ++group, octet += kGroupOctets) {
      for (int half = 0; half < 2; half += kHalves) {
        Ints sums[kGroupOctets] = {OneHalf(), OneHalf(), OneHalf(), OneHalf()};
#pragma GCC unroll 4
        for (int tap = 0; tap < taps; ++tap) {
          const Ints weight = hn::Set(kInts, weights[tap]);
#pragma GCC unroll 4
          for (int i = 0; i < kGroupOctets; ++i) {
            sums[i] = hn::Add(sums[i], hn::Mul(LoadOctet(rows[tap][octet + i], half), weight));
          }
        }
        const Bytes samples = Pack(Pack(hn::ShiftRight<kWeightBits>(sums[0]), hn::ShiftRight<kWeightBits>(sums[1])),
                                   Pack(hn::ShiftRight<kWeightBits>(sums[2]), hn::ShiftRight<kWeightBits>(sums[3])));
        hn::StoreU(samples, kBytes, row + GroupStart(group, out.width) + half * kHalfBytes);
      }
    }
    if (row == narrow_row) std::memcpy(out.Row(plane, y), narrow_row, out.width);
  }
}

HWY_INLINE void MirrorRow(const uint8_t* in, int width, uint8_t* out) {
  alignas(16) static constexpr uint8_t kBackwards[] = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  const hn::Full128<uint8_t> piece;
  if (width < kHalfBytes) {
    std::reverse_copy(in, in + width, out);
    return;
  }
  for (int next = 0; next < width; next += kHalfBytes) {
    const int x = std::min(next, width - kHalfBytes);
    const auto bytes = hn::LoadU(piece, in + (width - kHalfBytes - x));
    hn::StoreU(hn::TableLookupBytes(bytes, hn::Load(piece, kBackwards)), piece, out + x);
  }
}

}  // namespace

void FilterAcross(const ColumnPlan& plan, const Planes& in, int y, Octet* out) {
  const uint8_t* const row = in.Row(0, y);
  if (plan.is_wide) {
    const auto filter = plan.taps == 8 ? FilterWide<8> : plan.taps == 12 ? FilterWide<12> : FilterWide<0>;
    for (int p = 0; p < in.channels; ++p) filter(plan, in.Row(p, y), out + p * plan.octets);
    return;
  }
  if (in.channels == 1) return FilterNarrow<1, 0>(plan, row, 0, out);
  switch (plan.has_negative_weights ? 0 : plan.taps) {
    case 2:
      return FilterNarrow<3, 2>(plan, row, in.plane_stride, out);
    case 3:
      return FilterNarrow<3, 3>(plan, row, in.plane_stride, out);
    case 4:
      return FilterNarrow<3, 4>(plan, row, in.plane_stride, out);
    case 5:
      return FilterNarrow<3, 5>(plan, row, in.plane_stride, out);
    default:
      return FilterNarrow<3, 0>(plan, row, in.plane_stride, out);
  }
}

void FilterDown(std::span<const Octet* const> rows, const int32_t* weights, const Planes& out, int y) {
  switch (rows.size()) {
    case 2:
      return SumRows<2>(rows, weights, out, y);
    case 3:
      return SumRows<3>(rows, weights, out, y);
    default:
      return SumRows<0>(rows, weights, out, y);
  }
}

bool HasDotProducts() { return HWY_TARGET == HWY_AVX3_DL; }

void CopyPlanes(const Planes& in, bool flip, const Planes& out) {
  for (int plane = 0; plane < out.channels; ++plane) {
    for (int y = 0; y < out.height; ++y) {
      if (flip) {
        MirrorRow(in.Row(plane, y), out.width, out.Row(plane, y));
      } else {
        std::memcpy(out.Row(plane, y), in.Row(plane, y), out.width);
      }
    }
  }
}

}  // namespace seekless::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace seekless::image {

HWY_EXPORT(FilterAcross);
void FilterAcross(const ColumnPlan& plan, const Planes& in, int y, Octet* out) {
  HWY_DYNAMIC_DISPATCH(FilterAcross)(plan, in, y, out);
}

HWY_EXPORT(FilterDown);
void FilterDown(std::span<const Octet* const> rows, const int32_t* weights, const Planes& out, int y) {
  HWY_DYNAMIC_DISPATCH(FilterDown)(rows, weights, out, y);
}

HWY_EXPORT(HasDotProducts);
bool HasDotProducts() { return HWY_DYNAMIC_DISPATCH(HasDotProducts)(); }

HWY_EXPORT(CopyPlanes);
void CopyPlanes(const Planes& in, bool flip, const Planes& out) { HWY_DYNAMIC_DISPATCH(CopyPlanes)(in, flip, out); }

}  // namespace seekless::image
#endif
