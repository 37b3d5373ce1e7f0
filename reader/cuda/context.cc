#include "reader/cuda/context.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "seekless/cuda.h"

namespace seekless::cuda::internal {

Driver Driver::Load() {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  const auto find = [library]<typename Function>(const char* name, Function*& function) {
    function = library ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
    if (!function) throw DeviceError(fmt::format("cannot find {} in the CUDA driver, libcuda.so.1", name));
  };
  Driver driver;
  find("cuDeviceGet", driver.cuDeviceGet);
  find("cuDevicePrimaryCtxRetain", driver.cuDevicePrimaryCtxRetain);
  find("cuCtxGetDevice", driver.cuCtxGetDevice);
  find("cuCtxPushCurrent_v2", driver.cuCtxPushCurrent);
  find("cuCtxPopCurrent_v2", driver.cuCtxPopCurrent);
  find("cuGetErrorString", driver.cuGetErrorString);
  return driver;
}

DeviceContext::DeviceContext(const Driver& driver, int device) : driver_(driver), device_(device) {
  Check(driver_.cuDeviceGet(&handle_, device));
  Check(driver_.cuDevicePrimaryCtxRetain(&context_, handle_));
}

void DeviceContext::Check(int status) const {
  if (status == 0) return;
  const char* text = nullptr;
  driver_.cuGetErrorString(status, &text);
  throw DeviceError(fmt::format("CUDA device {}: cannot select it: {}", device_, text ? text : "unknown error"));
}

DeviceContext::Scope::Scope(const DeviceContext& context) : driver_(context.driver_) {
  // A trainer may have made a context of its own on the device, and its streams then belong to that.
  if (int current = 0; driver_.cuCtxGetDevice(&current) == 0 && current == context.handle_) return;
  context.Check(driver_.cuCtxPushCurrent(context.context_));
  pushed_ = true;
}

DeviceContext::Scope::~Scope() {
  void* popped = nullptr;
  if (pushed_) driver_.cuCtxPopCurrent(&popped);
}

}  // namespace seekless::cuda::internal
