#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "reader/cuda/device.h"
#include "reader/cuda/normalize_job.h"
#include "reader/cuda/runtime.h"
#include "seekless/cuda.h"

namespace seekless::cuda {
namespace {

void CheckUploadable(std::span<const Images> views, size_t labels, size_t normalizations) {
  if (views.empty()) throw UsageError("Upload: the batch has no images. Read it with ReaderOptions::decode set.");
  if (normalizations != 0 && normalizations != views.size()) {
    throw UsageError(fmt::format("Upload: got {} normalizations for {} views", normalizations, views.size()));
  }
  for (const Images& view : views) {
    if (!view.data || view.count == 0 || view.shape.channels < 1 || view.shape.height < 1 || view.shape.width < 1) {
      throw UsageError("Upload: a view is empty");
    }
    if (view.count != labels) throw UsageError(fmt::format("Upload: got {} labels for {} images", labels, view.count));
  }
}

}  // namespace

DeviceBatch::DeviceBatch() = default;
DeviceBatch::DeviceBatch(DeviceBatch&&) noexcept = default;
DeviceBatch& DeviceBatch::operator=(DeviceBatch&&) noexcept = default;
DeviceBatch::~DeviceBatch() = default;

PendingBatch::PendingBatch(DeviceBatch batch, std::shared_ptr<internal::Event> uploaded)
    : batch_(std::move(batch)), uploaded_(std::move(uploaded)) {}

DeviceBatch PendingBatch::On(Stream stream) && {
  if (!batch_.memory_) throw UsageError("PendingBatch::On: the batch has already been taken");
  uploaded_->Precede(stream);
  batch_.memory_->MoveTo(stream);
  return std::move(batch_);
}

Uploader::Uploader(int device) : Uploader(internal::OpenRuntime(device)) {}

Uploader::Uploader(const std::shared_ptr<internal::Runtime>& runtime)
    : device_(std::make_shared<internal::Device>(runtime)) {}

std::shared_ptr<BatchAllocator> Uploader::allocator() const { return device_->pinned_pool(); }

PendingBatch Uploader::Upload(const Batch& batch) {
  return Upload(batch.views(), batch.labels(), batch.deferred_normalization());
}

PendingBatch Uploader::Upload(std::span<const Images> views, std::span<const int64_t> labels,
                              std::span<const Normalization> normalizations) {
  CheckUploadable(views, labels.size(), normalizations.size());
  device_->ReleaseDownTo(internal::Device::kMaxHolds);
  internal::Runtime& runtime = device_->runtime();
  Stream stream = runtime.upload_stream();

  internal::Lease inputs(device_, stream);  // what only the upload itself needs
  DeviceBatch batch;
  batch.size_ = labels.size();
  batch.memory_ = std::make_unique<internal::Lease>(device_, stream);
  internal::Lease& outputs = *batch.memory_;
  const auto copy = [&](const std::shared_ptr<std::byte>& source, size_t bytes, internal::Lease& owner) {
    std::byte* target = owner.Add(device_->device_pool().Allocate(bytes));
    runtime.CopyToDevice(target, inputs.Add(source), bytes, stream);
    return target;
  };

  // From pageable memory, even this small copy could make the thread wait for the stream.
  const std::shared_ptr<std::byte> pinned_labels = device_->pinned_pool()->Allocate(labels.size_bytes());
  std::memcpy(pinned_labels.get(), labels.data(), labels.size_bytes());
  batch.labels_ = reinterpret_cast<const int64_t*>(copy(pinned_labels, labels.size_bytes(), outputs));

  for (size_t i = 0; i < views.size(); ++i) {
    const Images& view = views[i];
    DeviceImages result{
        .count = view.count, .shape = view.shape, .dtype = view.dtype, .channels_last = view.channels_last};
    if (normalizations.empty()) {
      result.data = copy(view.data, view.bytes(), outputs);
    } else {
      internal::NormalizeJob job = internal::PlanNormalization(view, normalizations[i]);
      result.dtype = normalizations[i].dtype;
      job.input = reinterpret_cast<const uint8_t*>(copy(view.data, view.bytes(), inputs));
      job.output = result.data = outputs.Add(device_->device_pool().Allocate(result.bytes()));
      runtime.Normalize(job, stream);
    }
    batch.views_.push_back(result);
  }
  return {std::move(batch), runtime.Record(stream)};
}

}  // namespace seekless::cuda
