// The only file that calls the CUDA runtime, and what stands in for it in a build without the toolkit.
#include "reader/cuda/runtime.h"

#ifndef SEEKLESS_HAS_CUDA

int seekless::cuda::DeviceCount() { return 0; }

std::shared_ptr<seekless::cuda::internal::Runtime> seekless::cuda::internal::OpenRuntime(int /*device*/) {
  throw DeviceError(
      "cannot upload to a CUDA device: this build of Seekless was made without the CUDA Toolkit. Build it with "
      "-DSEEKLESS_CUDA=ON, or read batches into host memory.");
}

#else

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <string_view>

#include "reader/cuda/context.h"

namespace seekless::cuda {
namespace internal {
namespace {

// CUDA also keeps a failure for the thread's next cudaGetLastError, where the trainer would take it for its own.
void Forget(cudaError_t status) {
  if (status != cudaSuccess && cudaPeekAtLastError() == status) cudaGetLastError();
}

void Check(cudaError_t status, std::string_view action, const DeviceContext& context) {
  if (status == cudaSuccess) return;
  Forget(status);
  throw DeviceError(fmt::format("CUDA device {}: cannot {}: {}", context.device(), action, cudaGetErrorString(status)));
}

// Every call needs the device current, or the CUDA runtime starts device 0 for it.
using CurrentDevice = DeviceContext::Scope;

template <typename Call>
void CleanUp(const DeviceContext& context, Call call) noexcept {
  try {
    const CurrentDevice current(context);
    Forget(call());
  } catch (const DeviceError&) {
    return;  // CUDA has shut down with the process, and taken everything along
  }
}

class CudaEvent final : public Event {
 public:
  // `context` must be current.
  explicit CudaEvent(const DeviceContext& context) : context_(context) {
    // Waiting for any other kind of event spins on a core that the decoders need.
    Check(cudaEventCreateWithFlags(&event_, cudaEventBlockingSync | cudaEventDisableTiming), "create an event",
          context);
  }
  CudaEvent(const CudaEvent&) = delete;
  ~CudaEvent() override {
    CleanUp(context_, [this] { return cudaEventDestroy(event_); });
  }

  cudaEvent_t get() const { return event_; }

  bool Done() override {
    const CurrentDevice current(context_);
    const cudaError_t status = cudaEventQuery(event_);
    if (status == cudaErrorNotReady) {
      Forget(status);
      return false;
    }
    Check(status, "finish queued work", context_);
    return true;
  }

  void Wait() override {
    const CurrentDevice current(context_);
    Check(cudaEventSynchronize(event_), "finish queued work", context_);
  }

  void Precede(Stream stream) override {
    const CurrentDevice current(context_);
    Check(cudaStreamWaitEvent(stream, event_, 0), "make a stream wait for an upload", context_);
  }

 private:
  const DeviceContext context_;
  cudaEvent_t event_ = nullptr;
};

class CudaRuntime final : public Runtime {
 public:
  explicit CudaRuntime(int device) : context_(Driver::Load(), device) {
    const CurrentDevice current(context_);
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream", context_);
  }
  CudaRuntime(const CudaRuntime&) = delete;
  ~CudaRuntime() override {
    CleanUp(context_, [this] { return cudaStreamDestroy(stream_); });
  }

  std::byte* Allocate(Memory kind, size_t bytes) override {
    const CurrentDevice current(context_);
    void* data = nullptr;
    if (kind == Memory::kPinned) {
      Check(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), fmt::format("pin {} bytes", bytes), context_);
    } else {
      Check(cudaMalloc(&data, bytes), fmt::format("allocate {} bytes", bytes), context_);
    }
    return static_cast<std::byte*>(data);
  }

  void Free(Memory kind, std::byte* data) noexcept override {
    CleanUp(context_, [&] { return kind == Memory::kPinned ? cudaFreeHost(data) : cudaFree(data); });
  }

  Stream upload_stream() override { return stream_; }

  std::unique_ptr<Event> Record(Stream stream) override {
    const CurrentDevice current(context_);
    auto event = std::make_unique<CudaEvent>(context_);
    Check(cudaEventRecord(event->get(), stream), "record an event", context_);
    return event;
  }

  void CopyToDevice(std::byte* to, const std::byte* from, size_t bytes, Stream stream) override {
    const CurrentDevice current(context_);
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "upload a batch", context_);
  }

  void Normalize(const NormalizeJob& job, Stream stream) override {
    const CurrentDevice current(context_);
    const NormalizeGrid grid = GridFor(job);
    void* arguments[] = {const_cast<NormalizeJob*>(&job)};  // copied before the call returns
    Check(cudaLaunchKernel(NormalizeKernel(), dim3(grid.blocks_per_image, grid.images), dim3(kThreadsPerBlock),
                           arguments, 0, stream),
          "start the normalising kernel", context_);
  }

 private:
  const DeviceContext context_;
  cudaStream_t stream_ = nullptr;
};

// No driver, an old one, a stub library and no device all mean the same to a caller.
cudaError_t CountDevices(int& count) {
  const cudaError_t status = cudaGetDeviceCount(&count);
  Forget(status);
  if (status != cudaSuccess) count = 0;
  return status;
}

}  // namespace

std::shared_ptr<Runtime> OpenRuntime(int device) {
  int count = 0;
  const cudaError_t status = CountDevices(count);
  if (count == 0) {
    throw DeviceError(fmt::format(
        "cannot upload to CUDA device {}: this machine has no usable GPU or driver ({}). Check nvidia-smi and "
        "CUDA_VISIBLE_DEVICES, or read batches into host memory.",
        device, cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status)));
  }
  if (device < 0 || device >= count) {
    throw DeviceError(fmt::format("cannot upload to CUDA device {}: the devices are 0 to {}", device, count - 1));
  }
  return std::make_shared<CudaRuntime>(device);
}

}  // namespace internal

int DeviceCount() {
  int count = 0;
  internal::CountDevices(count);
  return count;
}

}  // namespace seekless::cuda

#endif
