// Chooses the instruction sets that kernels are compiled for. Include it before any Highway header.
//
// They are AVX-512, AVX2, SSE4, NEON and portable C++: those whose vectors have a size known at compile time.
#pragma once

// AVX-512 is used from Ice Lake and Zen 4 on: earlier CPUs slow their clock for it. The bits below HWY_AVX3_DL are
// later variants, of which each Highway release adds more. No kernel needs them.
#define HWY_WANT_AVX3_DL
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | (HWY_AVX3_DL - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

// Before GCC 12.3 Highway would fall back to vectors of one lane, to avoid a bug that needs a CPU without any SIMD.
#define HWY_BROKEN_EMU128 0

#include <hwy/targets.h>
