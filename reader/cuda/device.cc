#include "reader/cuda/device.h"

#include <exception>

namespace seekless::cuda::internal {

Device::Device(const std::shared_ptr<Runtime>& runtime)
    : runtime_(runtime),
      pinned_pool_(std::make_shared<BufferPool>(runtime, Memory::kPinned)),
      device_pool_(std::make_shared<BufferPool>(runtime, Memory::kDevice)) {}

Device::~Device() {
  try {
    ReleaseDownTo(0);
  } catch (const DeviceError&) {
    return;  // a device that has failed runs nothing more
  }
}

void Device::HoldBehind(Stream stream, std::list<Hold>& hold) noexcept {
  bool has_event = true;
  try {
    hold.front().event = runtime_->Record(stream);
  } catch (const std::exception&) {
    has_event = false;
  }
  const system::MutexLock lock(mutex_);
  std::list<Hold>& list = has_event ? holds_ : unguarded_;
  list.splice(list.end(), hold);
}

void Device::ReleaseDownTo(size_t limit) {
  std::list<Hold> oldest;
  {
    const system::MutexLock lock(mutex_);
    holds_.remove_if([](const Hold& hold) { return hold.event->Done(); });
    while (holds_.size() > limit) oldest.splice(oldest.end(), holds_, holds_.begin());
  }
  for (const Hold& hold : oldest) hold.event->Wait();
}

}  // namespace seekless::cuda::internal
