// Pinned batches, and their asynchronous upload to a CUDA device.
//
//   seekless::cuda::Uploader uploader(device);
//   options.allocator = uploader.allocator();
//   options.defer_normalization = true;  // cross the bus as bytes
//   seekless::Reader reader(pack, options);
//   reader.Start();
//   while (std::optional<seekless::Batch> batch = reader.Next()) {
//     seekless::cuda::DeviceBatch ready = uploader.Upload(*batch).On(stream);
//     Train(ready.images().data, ready.labels(), stream);
//   }
//
// This header needs no CUDA Toolkit, and a program that uses it starts on a machine without a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "seekless/batch.h"
#include "seekless/error.h"
#include "seekless/types.h"

struct CUstream_st;

namespace seekless::cuda {

namespace internal {
class Device;
class Event;
class Lease;
class Runtime;
}  // namespace internal

using Stream = CUstream_st*;  // This is the same type as cudaStream_t.

// There is no such device, or a CUDA call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// Returns the number of usable GPUs. It is zero without a driver, and in a build without the CUDA Toolkit.
int DeviceCount();

// The same as Images, but in device memory, which the DeviceBatch owns.
struct DeviceImages {
  void* data = nullptr;
  size_t count = 0;
  Shape shape;
  DataType dtype = DataType::kUint8;
  bool channels_last = false;

  size_t bytes() const { return count * shape.elements() * ElementBytes(dtype); }
};

// A batch that work on one stream may use. Destroy it as soon as that work is queued, and before the stream: its memory
// is not reused until the work has run. It may outlive its Uploader.
class DeviceBatch {
 public:
  DeviceBatch(DeviceBatch&&) noexcept;
  DeviceBatch& operator=(DeviceBatch&&) noexcept;
  ~DeviceBatch();

  size_t size() const { return size_; }
  const int64_t* labels() const { return labels_; }  // The labels are in device memory too.
  std::span<const DeviceImages> views() const { return views_; }
  const DeviceImages& images() const { return views_.at(0); }

 private:
  friend class PendingBatch;
  friend class Uploader;
  DeviceBatch();

  size_t size_ = 0;
  const int64_t* labels_ = nullptr;
  std::vector<DeviceImages> views_;
  std::unique_ptr<internal::Lease> memory_;
};

// A batch whose upload has been queued. If your trainer synchronises at every step, start the next upload before you
// queue this step, and call On only afterwards. The copy then overlaps the step.
class PendingBatch {
 public:
  // Makes later work on `stream` wait for the upload. The stream must belong to the Uploader's device. The calling
  // thread does not wait.
  DeviceBatch On(Stream stream) &&;

 private:
  friend class Uploader;
  PendingBatch(DeviceBatch batch, std::shared_ptr<internal::Event> uploaded);

  DeviceBatch batch_;
  std::shared_ptr<internal::Event> uploaded_;
};

// Copies batches to one device, on a stream of its own. Use it from one thread at a time. CUDA does not survive fork,
// so make it in the process that uses it. It leaves the thread's current device as it was, and touches no other device.
class Uploader {
 public:
  // Throws DeviceError, with the reason, where there is no such device.
  explicit Uploader(int device = 0);
  // For Seekless itself.
  explicit Uploader(const std::shared_ptr<internal::Runtime>& runtime);
  Uploader(Uploader&&) noexcept = default;
  Uploader& operator=(Uploader&&) noexcept = default;

  // Returns a pool of pinned buffers, for ReaderOptions::allocator. Other memory uploads too, but not asynchronously.
  std::shared_ptr<BatchAllocator> allocator() const;

  // Queues the copies and the batch's deferred normalization. The batch may be dropped at once: its memory is held
  // until the copy has run. To bound memory, this waits when the device is several batches behind.
  // The batch's targets stay on the host, and it must be stacked.
  PendingBatch Upload(const Batch& batch);
  // Uploads images that are not in a Batch. Give either no normalizations, or one for each view, which must be uint8.
  PendingBatch Upload(std::span<const Images> views, std::span<const int64_t> labels,
                      std::span<const Normalization> normalizations = {});

 private:
  std::shared_ptr<internal::Device> device_;
};

}  // namespace seekless::cuda
