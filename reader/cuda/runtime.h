// The seam between the uploader and CUDA, at which tests put a double.
#pragma once

#include <cstddef>
#include <memory>

#include "reader/cuda/normalize.h"
#include "seekless/cuda.h"

namespace seekless::cuda::internal {

enum class Memory { kPinned, kDevice };

// Marks the work that was queued on a stream before it.
class Event {
 public:
  virtual ~Event() = default;

  virtual bool Done() = 0;
  // Sleeps until Done.
  virtual void Wait() = 0;
  // Makes later work on `stream` wait for it.
  virtual void Precede(Stream stream) = 0;
};

// One device. Thread-safe. Failures throw DeviceError.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // Aligned to at least 64.
  virtual std::byte* Allocate(Memory kind, size_t bytes) = 0;
  virtual void Free(Memory kind, std::byte* data) noexcept = 0;

  // A stream that runs alongside all others, the default one included.
  virtual Stream upload_stream() = 0;
  // These three only queue their work.
  virtual std::unique_ptr<Event> Record(Stream stream) = 0;
  virtual void CopyToDevice(std::byte* to, const std::byte* from, size_t bytes, Stream stream) = 0;
  virtual void Normalize(const NormalizeJob& job, Stream stream) = 0;
};

std::shared_ptr<Runtime> OpenRuntime(int device);

}  // namespace seekless::cuda::internal
