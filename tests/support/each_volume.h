// Runs a fixture's tests twice: on a local folder, and on a MemoryVolume.
#pragma once

#include <gtest/gtest.h>

#include <string>

namespace seekless::testing {

enum class VolumeKind { kLocal, kMemory };

// The fixture has a member `store_kind_`.
template <typename Fixture>
class OnEachVolume : public Fixture, public ::testing::WithParamInterface<VolumeKind> {
 protected:
  OnEachVolume() { this->volume_kind_ = GetParam(); }
};

inline std::string NameOfVolume(const ::testing::TestParamInfo<VolumeKind>& info) {
  return info.param == VolumeKind::kLocal ? "Local" : "Memory";
}

}  // namespace seekless::testing

#define SEEKLESS_TEST_ON_EACH_VOLUME(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(VolumeKind::kLocal, VolumeKind::kMemory), NameOfVolume)
