// The weights of libjpeg's inverse DCT. It multiplies in stages but rounds only at the end, so each output is a plain
// weighted sum of the eight frequencies.
#pragma once

#include <numbers>
#include <utility>

namespace seekless::image {

inline constexpr int kCosineBits = 13;

// Row n is for output n, and column k for frequency k. Output side - 1 - n has the same weights, with the odd
// frequencies negated. A reduced transform's output is the sum of 8 / side neighbouring outputs of the full one.
inline constexpr int kWeightsOf8[4][8] = {{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
                                          {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
                                          {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
                                          {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363}};
inline constexpr int kWeightsOf4[2][8] = {{16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},
                                          {16384, 8697, -15137, -17799, 0, 11893, 6270, -1730}};
inline constexpr int kWeightsOf2[1][8] = {{32768, 29692, 0, -10426, 0, 6967, 0, -5906}};

// 2^13 sqrt(2) cos((2n + 1) k pi / 16), or 2^13 for frequency 0.
constexpr double ExactIdctWeight(int n, int k) {
  constexpr double kCosine = 0.9807852804032304;  // of pi / 16, whose multiples follow by Chebyshev's recurrence
  double cosine = 1;
  double previous = kCosine;
  for (int i = 0; i < (2 * n + 1) * k; ++i) previous = std::exchange(cosine, 2 * kCosine * cosine - previous);
  return (1 << kCosineBits) * (k == 0 ? 1 : std::numbers::sqrt2 * cosine);
}

// libjpeg's weights are sums of up to four constants that it has rounded, and equal pixels need those errors too.
constexpr bool FitsIdctFormula(const int (*weights)[8], int side) {
  for (int n = 0; n < side / 2; ++n) {
    for (int k = 0; k < 8; ++k) {
      double error = weights[n][k];
      for (int i = 0; i < 8 / side; ++i) error -= ExactIdctWeight(n * 8 / side + i, k);
      if (error < -1.2 || error > 1.2) return false;
    }
  }
  return true;
}
static_assert(FitsIdctFormula(kWeightsOf8, 8) && FitsIdctFormula(kWeightsOf4, 4) && FitsIdctFormula(kWeightsOf2, 2));

}  // namespace seekless::image
