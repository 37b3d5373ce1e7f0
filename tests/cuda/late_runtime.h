// A stand-in for CUDA that runs queued work as late as CUDA's rules allow: only when something waits for it.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "reader/cuda/runtime.h"

struct CUstream_st {
  std::deque<std::function<void()>> queue;
  size_t finished = 0;

  size_t queued() const { return finished + queue.size(); }

  void RunTo(size_t count) {
    while (finished < count) {
      const std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      work();
      ++finished;
    }
  }
  void Finish() { RunTo(queued()); }
};

namespace seekless::testing {

// Runs every thread of the kernel's grid, one after another.
inline void RunNormalizeKernel(const cuda::internal::NormalizeJob& job) {
  const cuda::internal::NormalizeGrid grid = GridFor(job);
  for (uint32_t image = 0; image < grid.images; ++image) {
    for (uint32_t block = 0; block < grid.blocks_per_image; ++block) {
      for (uint32_t thread = 0; thread < cuda::internal::kThreadsPerBlock; ++thread) {
        NormalizeShare(job, job.table, grid, image, block, thread);
      }
    }
  }
}

class LateRuntime final : public cuda::internal::Runtime {
 public:
  using Memory = cuda::internal::Memory;

  ~LateRuntime() override {
    EXPECT_TRUE(live_.empty()) << "memory leaked";
    EXPECT_TRUE(stream_.queue.empty()) << "nothing waited for an upload";
  }

  size_t allocations() const { return allocations_; }
  size_t live_buffers() const { return live_.size(); }
  bool Holds(Memory kind, const void* data) const {
    const auto found = live_.find(data);
    return found != live_.end() && found->second == kind;
  }
  // Makes the call after the next `count` that allocate or queue work fail.
  void FailAfter(int count) { calls_to_failure_ = count; }

  std::byte* Allocate(Memory kind, size_t bytes) override {
    MaybeFail();
    auto* data = static_cast<std::byte*>(::operator new (bytes, std::align_val_t{64}));
    live_[data] = kind;
    ++allocations_;
    return data;
  }

  void Free(Memory kind, std::byte* data) noexcept override {
    EXPECT_TRUE(Holds(kind, data));
    live_.erase(data);
    ::operator delete (data, std::align_val_t{64});
  }

  cuda::Stream upload_stream() override { return &stream_; }

  std::unique_ptr<cuda::internal::Event> Record(cuda::Stream stream) override {
    MaybeFail();
    return std::make_unique<LateEvent>(stream);
  }

  void CopyToDevice(std::byte* to, const std::byte* from, size_t bytes, cuda::Stream stream) override {
    MaybeFail();
    stream->queue.emplace_back([=, this] {
      ASSERT_TRUE(Holds(Memory::kDevice, to));
      ASSERT_TRUE(Holds(Memory::kPinned, from));
      std::memcpy(to, from, bytes);
    });
  }

  void Normalize(const cuda::internal::NormalizeJob& job, cuda::Stream stream) override {
    MaybeFail();
    stream->queue.emplace_back([job, this] {
      ASSERT_TRUE(Holds(Memory::kDevice, job.input) && Holds(Memory::kDevice, job.output));
      RunNormalizeKernel(job);
    });
  }

 private:
  class LateEvent final : public cuda::internal::Event {
   public:
    explicit LateEvent(cuda::Stream stream) : stream_(stream), count_(stream->queued()) {}

    bool Done() override { return stream_->finished >= count_; }
    void Wait() override { stream_->RunTo(count_); }
    void Precede(cuda::Stream other) override {
      other->queue.emplace_back([stream = stream_, count = count_] { stream->RunTo(count); });
    }

   private:
    cuda::Stream stream_;
    size_t count_;
  };

  void MaybeFail() {
    if (calls_to_failure_ >= 0 && calls_to_failure_-- == 0) throw cuda::DeviceError("a failure on purpose");
  }

  CUstream_st stream_;
  std::map<const void*, Memory> live_;
  size_t allocations_ = 0;
  int calls_to_failure_ = -1;
};

}  // namespace seekless::testing
