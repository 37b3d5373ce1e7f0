// Floating-point images are never stored between steps. They stay 8-bit levels, with a rule that gives their values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "seekless/types.h"

namespace seekless::image {

// value = (Scale(level) - mean[channel]) / std[channel], in float32, and then rounded to `dtype`.
struct ValueMap {
  // torchvision's ToTensor divides by 255 and its ToDtype multiplies by 1 / 255. Their last bits differ.
  enum class Scale { kNone, kDivide, kMultiply };

  DataType dtype = DataType::kUint8;
  Scale scale = Scale::kNone;
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> std = {1, 1, 1};

  bool is_float() const { return IsFloat(dtype); }
  bool keeps_zero() const { return mean == std::array<float, 3>{}; }

  // Appends a normalisation.
  void Normalize(const std::array<float, 3>& next_mean, const std::array<float, 3>& next_std) {
    for (int c = 0; c < 3; ++c) {
      mean[c] += next_mean[c] * std[c];
      std[c] *= next_std[c];
    }
  }

  friend bool operator==(const ValueMap&, const ValueMap&) = default;
};

// A rectangle of a floating-point image whose values no level can stand for.
struct Patch {
  Box box;
  std::array<float, 3> value = {};
  std::optional<uint64_t> noise_seed;  // standard normal noise replaces `value`
  ValueMap later;                      // the normalisations that followed
};

}  // namespace seekless::image
