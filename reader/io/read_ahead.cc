#include "reader/io/read_ahead.h"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "reader/io/read_queues.h"
#include "reader/io/ring.h"
#include "system/threads.h"

namespace seekless::reader {
namespace {

// Until the next epoch begins, at most this fraction of it is read, since it may never begin.
constexpr uint64_t kNextEpochDivisor = 16;
constexpr int kDecodersPerCopier = 8;  // a copier moves records from the page cache into the window
constexpr std::chrono::milliseconds kStuckAfter{500};
constexpr std::chrono::seconds kIdleAfter{1};

}  // namespace

// One thread admits turns in order, as memory allows, and the queues' threads read them. Each owns the engine.
class ReadAhead::Engine : public std::enable_shared_from_this<Engine> {
 public:
  Engine(Pack pack, const ReadAheadSettings& settings)
      : pack_(std::move(pack)),
        workers_{"seekless-read", settings.decode_threads, "threads"},
        ring_(system::AlignUp(settings.memory_bytes)),
        queues_(pack_.index(), settings.cached_end, 1 + settings.decode_threads / kDecodersPerCopier,
                {[this](std::function<void()> work) { StartThread(std::move(work)); },
                 [this](Chunk& chunk) { MarkReady(chunk); }, cancelled_}) {}

  void Begin(std::shared_ptr<Schedule> first, WholeEpochPlanner planner) {
    current_ = first;
    StartThread([this, schedule = std::move(first), planner = std::move(planner)]() mutable {
      while (true) {
        Admit(schedule);
        const uint64_t epoch = schedule->epoch + 1;
        schedule = std::make_shared<Schedule>(pack_.index(), planner(epoch), epoch);
        const std::lock_guard lock(mutex_);
        next_ = schedule;
        progressed_.notify_all();
      }
    });
  }

  std::shared_ptr<Schedule> Advance() {
    std::unique_lock lock(mutex_);
    AwaitProgress(lock, [this] { return next_ != nullptr; });
    current_ = std::exchange(next_, nullptr);
    chunks_demanded_ = 0;
    admission_changed_.notify_one();
    return current_;
  }

  format::Bytes Record(Schedule& schedule, uint32_t read, std::vector<uint8_t>& buffer,
                       std::chrono::nanoseconds& waited) {
    const Schedule::Place place = schedule.places[read];
    const Chunk& chunk = schedule.chunks[place.chunk];
    if (!chunk.ready.load(std::memory_order_acquire)) {
      const auto start = std::chrono::steady_clock::now();
      std::unique_lock lock(mutex_);
      chunks_demanded_ = std::max<size_t>(chunks_demanded_, place.chunk + 1);
      admission_changed_.notify_one();
      AwaitProgress(lock, [&] { return chunk.ready.load(); });
      waited += std::chrono::steady_clock::now() - start;
    }
    if (chunk.stays_in_cache) return queues_.cached_records().Fetch(schedule, read, buffer, waited);
    return {chunk.memory + place.offset, pack_.index().record_bytes()[schedule.plan.reads[read]]};
  }

  void Release(Schedule& schedule, std::span<const Delivery> deliveries) {
    for (const Delivery& delivery : deliveries) {
      Chunk& chunk = schedule.chunks[schedule.places[delivery.read].chunk];
      if (--chunk.deliveries_left > 0) continue;
      if (chunk.overflow.size() > 0) {
        chunk.overflow = {};
        continue;
      }
      const std::lock_guard lock(mutex_);
      ring_.Free(chunk.memory);
      admission_changed_.notify_one();
    }
  }

  void Cancel(std::exception_ptr reason) {
    {
      const std::lock_guard lock(mutex_);
      if (!reason_) reason_ = std::move(reason);
      cancelled_ = true;
    }
    admission_changed_.notify_all();
    progressed_.notify_all();
    queues_.Wake();
  }

  // Call it after Cancel.
  void EndThreads() {
    std::unique_lock lock(mutex_);
    const bool ended = progressed_.wait_for(lock, kStuckAfter, [this] { return threads_ended_ == threads_.size(); });
    std::vector<std::thread> threads = std::move(threads_);
    lock.unlock();
    for (std::thread& thread : threads) ended ? thread.join() : thread.detach();
  }

 private:
  template <typename Condition>
  void AwaitProgress(std::unique_lock<std::mutex>& lock, Condition condition) {
    progressed_.wait(lock, [&] { return cancelled_ || condition(); });
    if (cancelled_) std::rethrow_exception(reason_);
  }

  // The admitting thread waits here whenever the trainer takes no batches, so this is where files are given back.
  template <typename Condition>
  void AwaitAdmission(std::unique_lock<std::mutex>& lock, Condition condition) {
    while (!cancelled_ && !condition()) {
      if (admission_changed_.wait_for(lock, kIdleAfter) == std::cv_status::no_timeout) continue;
      lock.unlock();
      queues_.CloseFiles();
      lock.lock();
    }
    if (cancelled_) std::rethrow_exception(reason_);
  }

  void StartThread(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (cancelled_) return;
    threads_.reserve(threads_.size() + 1);
    threads_.push_back(system::StartThread(workers_, [self = shared_from_this(), work = std::move(work)] {
      try {
        work();
      } catch (...) {
        self->Cancel(std::current_exception());
      }
      const std::lock_guard ending(self->mutex_);
      ++self->threads_ended_;
      self->progressed_.notify_all();
    }));
  }

  void MarkReady(Chunk& chunk) {
    const std::lock_guard lock(mutex_);
    chunk.ready.store(true, std::memory_order_release);
    progressed_.notify_all();
  }

  // Returns once the schedule is current and all of it is submitted.
  void Admit(const std::shared_ptr<Schedule>& schedule) {
    uint64_t admitted_bytes = 0;
    for (const Turn& turn : schedule->turns) {
      admitted_bytes += turn.bytes;
      if (admitted_bytes > schedule->bytes / kNextEpochDivisor) AwaitCurrent(schedule);
      ProvideMemory(schedule, turn);
      queues_.Submit(schedule, turn);
    }
    AwaitCurrent(schedule);
  }

  void AwaitCurrent(const std::shared_ptr<Schedule>& schedule) {
    std::unique_lock lock(mutex_);
    AwaitAdmission(lock, [&] { return current_ == schedule; });
  }

  void ProvideMemory(const std::shared_ptr<Schedule>& schedule, const Turn& turn) {
    std::unique_lock lock(mutex_);
    for (size_t i = turn.first_chunk; i < turn.end_chunk; ++i) {
      Chunk& chunk = schedule->chunks[i];
      // A turn that a decoder waits for cannot wait for the ring: a record may be larger than all of it.
      AwaitAdmission(lock, [&] {
        chunk.memory = ring_.Allocate(chunk.MemoryBytes());
        return chunk.memory != nullptr || (current_ == schedule && chunks_demanded_ > turn.first_chunk);
      });
      if (chunk.memory != nullptr) continue;
      chunk.overflow = system::AlignedBuffer(chunk.MemoryBytes());
      chunk.memory = chunk.overflow.data();
    }
  }

  const Pack pack_;
  const system::Workers workers_;  // a refusal names the decoding threads, which are the ones that the user can lower
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;
  std::condition_variable admission_changed_;
  std::condition_variable progressed_;
  std::exception_ptr reason_;
  Ring ring_;
  std::shared_ptr<Schedule> current_;
  std::shared_ptr<Schedule> next_;
  size_t chunks_demanded_ = 0;
  std::vector<std::thread> threads_;
  size_t threads_ended_ = 0;

  ReadQueues queues_;
};

ReadAhead::ReadAhead(const Pack& pack, const ReadAheadSettings& settings, std::shared_ptr<Schedule> first,
                     WholeEpochPlanner planner)
    : engine_(std::make_shared<Engine>(pack, settings)) {
  engine_->Begin(std::move(first), std::move(planner));
}

ReadAhead::~ReadAhead() {
  Cancel();
  engine_->EndThreads();
}

std::shared_ptr<Schedule> ReadAhead::Advance() { return engine_->Advance(); }

void ReadAhead::Cancel() { engine_->Cancel(std::make_exception_ptr(Cancelled{})); }

format::Bytes ReadAhead::Record(Schedule& schedule, uint32_t read, std::vector<uint8_t>& buffer,
                                std::chrono::nanoseconds& waited) {
  return engine_->Record(schedule, read, buffer, waited);
}

void ReadAhead::Release(Schedule& schedule, std::span<const Delivery> deliveries) {
  engine_->Release(schedule, deliveries);
}

}  // namespace seekless::reader
