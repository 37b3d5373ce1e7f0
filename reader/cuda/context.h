// Makes a device current through the driver's stack of contexts. cudaSetDevice cannot be undone: on a thread that has
// chosen no device, going "back" to device 0 makes a context there, which takes its memory or is refused.
#pragma once

namespace seekless::cuda::internal {

// The driver's functions of the same names, which return 0 for success. Tests put doubles here.
struct Driver {
  // From the libcuda that the CUDA runtime has started. Throws DeviceError.
  static Driver Load();

  int (*cuDeviceGet)(int* handle, int ordinal) = nullptr;
  int (*cuDevicePrimaryCtxRetain)(void** context, int handle) = nullptr;
  int (*cuCtxGetDevice)(int* handle) = nullptr;
  int (*cuCtxPushCurrent)(void* context) = nullptr;
  int (*cuCtxPopCurrent)(void** context) = nullptr;
  int (*cuGetErrorString)(int status, const char** text) = nullptr;
};

// A device's primary context, which is the one that the CUDA runtime uses. Like the runtime, it is never released.
class DeviceContext {
 public:
  // While it lives, the thread's calls to the CUDA runtime go to the device. Throws DeviceError.
  class Scope {
   public:
    explicit Scope(const DeviceContext& context);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    const Driver& driver_;
    bool pushed_ = false;
  };

  // Throws DeviceError.
  DeviceContext(const Driver& driver, int device);

  int device() const { return device_; }

 private:
  void Check(int status) const;

  Driver driver_;
  int device_;
  int handle_ = 0;
  void* context_ = nullptr;
};

}  // namespace seekless::cuda::internal
