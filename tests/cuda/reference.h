// Batches to upload, and what normalising them must give, worked out in double precision.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <vector>

#include "seekless/batch.h"

namespace seekless::testing {

inline Normalization ImageNetNormalization(DataType dtype) {
  return {.mean = {0.485F, 0.456F, 0.406F}, .std = {0.229F, 0.224F, 0.225F}, .dtype = dtype};
}

inline std::vector<std::byte> RandomLevels(size_t count, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<std::byte> levels(count);
  for (std::byte& level : levels) level = static_cast<std::byte>(random());
  return levels;
}

// Its bytes are RandomLevels(bytes(), seed).
inline Images RandomImages(BatchAllocator& allocator, size_t count, Shape shape, uint32_t seed,
                           bool channels_last = false) {
  Images images{.count = count, .shape = shape, .channels_last = channels_last};
  images.data = allocator.Allocate(images.bytes());
  std::memcpy(images.data.get(), RandomLevels(images.bytes(), seed).data(), images.bytes());
  return images;
}

struct FloatLayout {
  int exponent_bits;
  int mantissa_bits;
};

inline FloatLayout LayoutOf(DataType dtype) {
  if (dtype == DataType::kFloat32) return {8, 23};
  return dtype == DataType::kFloat16 ? FloatLayout{5, 10} : FloatLayout{8, 7};
}

inline double ValueAt(const void* data, size_t index, DataType dtype) {
  uint32_t bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(data) + index * ElementBytes(dtype), ElementBytes(dtype));
  const FloatLayout layout = LayoutOf(dtype);
  const int exponent = static_cast<int>(bits >> layout.mantissa_bits) & ((1 << layout.exponent_bits) - 1);
  const uint32_t mantissa = (bits & ((1U << layout.mantissa_bits) - 1)) | (exponent ? 1U << layout.mantissa_bits : 0);
  const int bias = (1 << (layout.exponent_bits - 1)) - 1;
  const double magnitude = std::ldexp(mantissa, std::max(exponent, 1) - bias - layout.mantissa_bits);
  return bits >> (layout.exponent_bits + layout.mantissa_bits) ? -magnitude : magnitude;
}

// Every element must be the exact result, rounded to nearest, give or take float32's error on the way.
inline ::testing::AssertionResult IsNormalized(const void* output, const Images& input, const Normalization& rule) {
  const size_t plane = static_cast<size_t>(input.shape.height) * input.shape.width;
  const double half_step = std::ldexp(1, -LayoutOf(rule.dtype).mantissa_bits - 1);
  for (size_t image = 0; image < input.count; ++image) {
    for (int c = 0; c < input.shape.channels; ++c) {
      for (size_t pixel = 0; pixel < plane; ++pixel) {
        const size_t at = image * input.shape.elements() +
                          (input.channels_last ? pixel * input.shape.channels + c : c * plane + pixel);
        const double expected = (std::to_integer<int>(input.data.get()[at]) / 255.0 - rule.mean[c]) / rule.std[c];
        const double actual = ValueAt(output, at, rule.dtype);
        if (!(std::abs(actual - expected) <= std::abs(expected) * half_step + 1e-6)) {
          return ::testing::AssertionFailure() << "element " << at << " is " << actual << ", not " << expected;
        }
      }
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace seekless::testing
