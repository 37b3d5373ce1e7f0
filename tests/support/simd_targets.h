// Runs a test on each SIMD target that this machine has.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "image/simd.h"

namespace seekless::testing {

// Derive a suite from it, and pass the suite to SEEKLESS_ON_EACH_SIMD_TARGET.
class SimdTargetTest : public ::testing::TestWithParam<int64_t> {
 public:
  static std::vector<int64_t> Targets() {
    std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
    // The library may know the portable target under another name than the headers do.
    if (targets.empty() || targets.back() != HWY_STATIC_TARGET) targets.push_back(HWY_STATIC_TARGET);
    return targets;
  }
  static std::string Name(const ::testing::TestParamInfo<int64_t>& info) { return hwy::TargetName(info.param); }

 protected:
  SimdTargetTest() : is_best_target_(GetParam() == Targets().front()) { hwy::SetSupportedTargetsForTest(GetParam()); }
  ~SimdTargetTest() override { hwy::SetSupportedTargetsForTest(0); }

  const bool is_best_target_;
};

}  // namespace seekless::testing

#define SEEKLESS_ON_EACH_SIMD_TARGET(Suite) \
  INSTANTIATE_TEST_SUITE_P(Each, Suite, ::testing::ValuesIn(Suite::Targets()), Suite::Name)
