#include "image/resize/dot_filter.h"

#include <algorithm>

#include "image/resize/kernels.h"

#ifdef __x86_64__
#ifndef __clang__  // GCC 12 warns of the undefined vectors in its own header
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#define SEEKLESS_AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,avx512vnni")))

namespace seekless::image {
namespace {

constexpr int kDotColumns = 16;
constexpr int kDotTaps = 4;
constexpr int kDotWindow = 64;
constexpr int kVectorsPerQuad = 4;

// Adding this and flipping the same bits turns a number's low bytes into signed digits.
constexpr int32_t kDigitBias = 0x8080;

// As a template argument, 0 quads means a number known at run time. `digit(q, d)` gives byte d of quad q's weights.
template <int kQuads, class Samples, class Digit>
SEEKLESS_AVX512 inline __m512i WeightedSum(int quads, const Samples& samples, const Digit& digit) {
  __m512i sum = _mm512_set1_epi32(1 << (kWeightBits - 1 - 16));
#pragma GCC unroll 3
  for (int d = 2; d >= 0; --d) {
    for (int q = 0; q < (kQuads != 0 ? kQuads : quads); ++q) sum = _mm512_dpbusd_epi32(sum, samples(q), digit(q, d));
    if (d > 0) sum = _mm512_slli_epi32(sum, 8);
  }
  return _mm512_srai_epi32(sum, kWeightBits);
}

template <int kPlanes, int kQuads, bool kClamps>
SEEKLESS_AVX512 void DotAcross(std::span<const int32_t> offsets, const __m512i* table, int quads, const uint8_t* row,
                               ptrdiff_t plane_stride, const Octet* previous, Octet* out) {
  const size_t windows = offsets.size();
  for (size_t i = 0; i < windows; ++i, table += kVectorsPerQuad * quads) {
    __m512i rows[kPlanes];
#pragma GCC unroll 3
    for (int p = 0; p < kPlanes; ++p) {
      const __m512i window = _mm512_loadu_si512(row + p * plane_stride + offsets[i]);
      __m512i latest = WeightedSum<kQuads>(
          quads, [&](int q) SEEKLESS_AVX512 { return _mm512_permutexvar_epi8(table[kVectorsPerQuad * q], window); },
          [&](int q, int d) SEEKLESS_AVX512 { return table[kVectorsPerQuad * q + 1 + d]; });
      if (kClamps) latest = _mm512_min_epi32(_mm512_max_epi32(latest, _mm512_setzero_si512()), _mm512_set1_epi32(255));
      rows[p] = _mm512_shrdi_epi32(_mm512_loadu_si512(previous + 2 * (p * windows + i)), latest, 8);
    }
#pragma GCC unroll 3
    for (int p = 0; p < kPlanes; ++p) _mm512_storeu_si512(out + 2 * (p * windows + i), rows[p]);
  }
}

// Lane d holds byte d of the four weights that end at `end`. Those before the first are 0.
SEEKLESS_AVX512 inline __m128i DigitsOfQuad(const int32_t* weights, int end) {
  const int missing = std::max(kDotTaps - end, 0);
  const __m128i quad = _mm_maskz_expandloadu_epi32(0xF << missing, weights + (end - kDotTaps + missing));
  const __m128i bias = _mm_set1_epi32(kDigitBias);
  return _mm_shuffle_epi8(_mm_xor_si128(_mm_add_epi32(quad, bias), bias),
                          _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
}

template <int kQuads>
SEEKLESS_AVX512 void DotDown(std::span<const Octet* const> rows, const int32_t* weights, const Planes out, int y) {
  constexpr int kMostQuads = kQuads != 0 ? kQuads : DotFilter::kMostTapsDown / kDotTaps;
  const int taps = static_cast<int>(rows.size());
  const int quads = kQuads != 0 ? kQuads : DivideRoundingUp(taps, kDotTaps);
  const Octet* quad_rows[kMostQuads];
  __m512i digits[kMostQuads][3];
  for (int q = 0; q < quads; ++q) {
    quad_rows[q] = rows[taps - 1 - kDotTaps * q];
    const __m512i all = _mm512_broadcast_i32x4(DigitsOfQuad(weights, taps - kDotTaps * q));
    for (int d = 0; d < 3; ++d) digits[q][d] = _mm512_permutexvar_epi32(_mm512_set1_epi32(d), all);
  }
  const auto sum_at = [&](ptrdiff_t octet) SEEKLESS_AVX512 {
    return WeightedSum<kQuads>(
        quads, [&](int q) SEEKLESS_AVX512 { return _mm512_loadu_si512(quad_rows[q] + octet); },
        [&](int q, int d) SEEKLESS_AVX512 { return digits[q][d]; });
  };
  const __m512i in_order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0);
  ptrdiff_t octet = 0;
  for (int plane = 0; plane < out.channels; ++plane) {
    uint8_t* const row = out.Row(plane, y);
    for (int x = 0; x < out.width; x += kGroupColumns, octet += kGroupOctets) {
      const __m512i shorts = _mm512_packs_epi32(sum_at(octet), sum_at(octet + 2));
      const __m256i bytes =
          _mm512_castsi512_si256(_mm512_permutexvar_epi32(in_order, _mm512_packus_epi16(shorts, shorts)));
      if (x + kGroupColumns <= out.width) {
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(row + x), bytes);
      } else {
        _mm256_mask_storeu_epi8(row + x, (1U << (out.width - x)) - 1, bytes);
      }
    }
  }
}

}  // namespace

bool DotFilter::Plan(const AxisWeights& weights, int origin, bool flip) {
  if (!HasDotProducts()) return false;
  const int width = weights.outputs();
  const int taps = weights.max_taps();
  // Beyond the row's end, its last column is repeated.
  const auto output_at = [&](int column) {
    return flip ? std::max(width - 1 - column, 0) : std::min(column, width - 1);
  };
  offsets_.resize(DivideRoundingUp(width, kGroupColumns) * kGroupColumns / kDotColumns);
  for (int i = 0; i < std::ssize(offsets_); ++i) {
    const int left = weights.taps(output_at(kDotColumns * i)).first;
    const int right = weights.taps(output_at(kDotColumns * i + kDotColumns - 1)).first;
    if (std::abs(right - left) + taps > kDotWindow) return false;
    offsets_[i] = std::min(left, right) - origin;
  }
  quads_ = DivideRoundingUp(taps, kDotTaps);
  clamps_ = weights.may_be_negative();
  table_.assign(offsets_.size() * quads_ * kVectorsPerQuad, {});
  for (int column = 0; column < kDotColumns * std::ssize(offsets_); ++column) {
    const int output = output_at(column);
    const int first = weights.taps(output).first - origin - offsets_[column / kDotColumns];
    const int32_t* const own_weights = weights.weights(output);
    TapBytes* const window = &table_[column / kDotColumns * quads_ * kVectorsPerQuad];
    for (int tap = 0; tap < taps; ++tap) {
      TapBytes* const quad = window + tap / kDotTaps * kVectorsPerQuad;
      const int place = column % kDotColumns * kDotTaps + tap % kDotTaps;
      const int32_t digits = (own_weights[tap] + kDigitBias) ^ kDigitBias;
      quad[0].bytes[place] = first + tap;
      for (int d = 0; d < 3; ++d) quad[1 + d].bytes[place] = digits >> 8 * d;
    }
  }
  return true;
}

void DotFilter::Across(const Planes& in, int y, const Octet* previous, Octet* out) const {
  const auto filter = in.channels == 1          ? DotAcross<1, 0, true>
                      : quads_ == 1 && !clamps_ ? DotAcross<3, 1, false>
                      : quads_ == 2             ? DotAcross<3, 2, true>
                                                : DotAcross<3, 0, true>;
  filter(offsets_, reinterpret_cast<const __m512i*>(table_.data()), quads_, in.Row(0, y), in.plane_stride, previous,
         out);
}

void DotFilter::Down(std::span<const Octet* const> rows, const int32_t* weights, const Planes& out, int y) {
  (rows.size() <= kDotTaps ? DotDown<1> : rows.size() <= 2 * kDotTaps ? DotDown<2> : DotDown<0>)(rows, weights, out, y);
}

}  // namespace seekless::image
#else
namespace seekless::image {

bool DotFilter::Plan(const AxisWeights&, int, bool) { return false; }
void DotFilter::Across(const Planes&, int, const Octet*, Octet*) const {}
void DotFilter::Down(std::span<const Octet* const>, const int32_t*, const Planes&, int) {}

}  // namespace seekless::image
#endif
