// What the two JPEG targets share.
#pragma once

#include <vector>

#include "format/hash.h"
#include "tests/fuzz/harness.h"
#include "tests/jpeg/samples.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::fuzz {

inline constexpr int64_t kJpegAllocationBytes = 512 << 10;

// Small files of every kind that the region decoder takes.
inline std::vector<Buffer> SeedJpegs() {
  internal::Random random({1});
  std::vector<Buffer> files(40);
  for (Buffer& file : files) file = testing::MakeJpeg(random, testing::RandomRecipe(random, 40));
  files.push_back(testing::MakeJpeg(random, {.size = {600, 17}, .quality = 20}));
  return files;
}

inline void UseRandomSimdTarget(internal::Random& random) {
  static const std::vector<int64_t> targets = testing::SimdTargetTest::Targets();
  hwy::SetSupportedTargetsForTest(targets[random.Below(targets.size())]);
}

}  // namespace seekless::fuzz
