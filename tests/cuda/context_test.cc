// Choosing a device, against a stand-in for the driver's stack of contexts.
#include "reader/cuda/context.h"

#include <gmock/gmock.h>

#include <array>
#include <vector>

#include "seekless/cuda.h"

namespace seekless::cuda::internal {
namespace {

using ::testing::ElementsAre;

class DeviceContextTest : public ::testing::Test {
 protected:
  // A context is an int that holds its device.
  static inline std::array<int, 3> primary_ = {0, 1, 2};
  static inline std::vector<int> started_;
  static inline std::vector<void*> stack_;

  DeviceContextTest() {
    started_.clear();
    stack_.clear();
  }

  static constexpr int kNoContext = 201;
  static constexpr int kBusyDevice = 1;
  const Driver driver_{
      [](int* handle, int ordinal) {
        *handle = ordinal;
        return 0;
      },
      [](void** context, int handle) {
        started_.push_back(handle);
        *context = &primary_.at(handle);
        return handle == kBusyDevice ? 46 : 0;
      },
      [](int* handle) {
        if (stack_.empty()) return kNoContext;
        *handle = *static_cast<int*>(stack_.back());
        return 0;
      },
      [](void* context) {
        stack_.push_back(context);
        return 0;
      },
      [](void** context) {
        *context = stack_.back();
        stack_.pop_back();
        return 0;
      },
      [](int, const char** text) {
        *text = "busy";
        return 0;
      },
  };
};

TEST_F(DeviceContextTest, AThreadWithoutADeviceIsLeftWithoutAndNoOtherIsStarted) {
  const DeviceContext context(driver_, 2);
  {
    const DeviceContext::Scope outer(context);
    { const DeviceContext::Scope inner(context); }
    EXPECT_THAT(stack_, ElementsAre(&primary_[2]));
  }
  EXPECT_TRUE(stack_.empty());
  EXPECT_THAT(started_, ElementsAre(2));
}

TEST_F(DeviceContextTest, AnotherDeviceComesBackAndTheTrainersOwnContextStays) {
  const DeviceContext context(driver_, 2);
  for (int own : {0, 2}) {
    stack_ = {&own};
    {
      const DeviceContext::Scope scope(context);
      EXPECT_EQ(stack_.back(), own == 2 ? &own : &primary_[2]);
    }
    EXPECT_THAT(stack_, ElementsAre(&own));
  }
}

TEST_F(DeviceContextTest, ARefusalNamesTheDeviceAndTheCause) {
  EXPECT_THAT([&] { const DeviceContext context(driver_, kBusyDevice); },
              ::testing::ThrowsMessage<DeviceError>("CUDA device 1: cannot select it: busy"));
}

}  // namespace
}  // namespace seekless::cuda::internal
