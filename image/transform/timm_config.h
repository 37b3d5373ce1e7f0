// The configuration strings of timm's RandAugment, such as "rand-m9-mstd0.5-inc1".
#pragma once

#include <string_view>

namespace seekless::image {

struct TimmConfig {
  double magnitude = 10;      // m
  double magnitude_std = 0;   // mstd; above 100, the magnitude is uniform from 0 to m
  double magnitude_max = 10;  // mmax
  double layers = 2;          // n
  double probability = 0.5;   // p
  bool increasing = false;    // inc: every operation gets stronger with the magnitude
  bool weighted = false;      // tweights
};

// Throws UsageError for a part that it does not know. The caller checks the numbers.
TimmConfig ParseTimmConfig(std::string_view text);

}  // namespace seekless::image
