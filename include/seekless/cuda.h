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

using Stream = CUstream_st*;  // cudaStream_t

// There is no such device, or a CUDA call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// Zero without a GPU, without a driver, and in a build without the CUDA Toolkit.
int DeviceCount();

// As Images, in device memory that its DeviceBatch owns.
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
  const int64_t* labels() const { return labels_; }  // in device memory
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

// A batch on its way. To overlap copying with a trainer that synchronises at every step, start the next upload before
// queuing this step, and call On only afterwards.
class PendingBatch {
 public:
  // Makes later work on `stream`, which is of the Uploader's device, wait for the upload. The calling thread does not
  // wait.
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

  // A pool of pinned buffers, for ReaderOptions::allocator. Other memory uploads too, but not asynchronously.
  std::shared_ptr<BatchAllocator> allocator() const;

  // Queues the copies and the batch's deferred normalization. The batch may be dropped at once: its memory is held
  // until the copy has run. To bound memory, this waits when the device is several batches behind.
  // The batch's targets stay on the host, and it must be stacked.
  PendingBatch Upload(const Batch& batch);
  // The same for other images, with no Normalization, or one for each uint8 view.
  PendingBatch Upload(std::span<const Images> views, std::span<const int64_t> labels,
                      std::span<const Normalization> normalizations = {});

 private:
  std::shared_ptr<internal::Device> device_;
};

}  // namespace seekless::cuda
