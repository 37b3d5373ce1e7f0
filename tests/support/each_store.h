// Runs a fixture's tests twice: on a local folder, and on a MemoryStore.
#pragma once

#include <gtest/gtest.h>

#include <string>

namespace seekless::testing {

enum class StoreKind { kLocal, kMemory };

// The fixture has a member `store_kind_`.
template <typename Fixture>
class OnEachStore : public Fixture, public ::testing::WithParamInterface<StoreKind> {
 protected:
  OnEachStore() { this->store_kind_ = GetParam(); }
};

inline std::string NameOfStore(const ::testing::TestParamInfo<StoreKind>& info) {
  return info.param == StoreKind::kLocal ? "Local" : "Memory";
}

}  // namespace seekless::testing

#define SEEKLESS_TEST_ON_EACH_STORE(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(StoreKind::kLocal, StoreKind::kMemory), NameOfStore)
