#include "reader/io/read_ahead.h"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "reader/io/read_queues.h"
#include "reader/io/ring.h"
#include "system/invariant.h"
#include "system/mutex.h"
#include "system/threads.h"

namespace seekless::reader {
namespace {

// Until the next epoch begins, at most this fraction of it is read, since it may never begin.
constexpr uint64_t kNextEpochDivisor = 16;
constexpr uint64_t kRemoteNextEpochDivisor = 64;  // those bytes may be paid for
constexpr int kDecodersPerCopier = 8;             // a copier moves records from the page cache into the window
constexpr uint64_t kSweepBytesInFlight = 64 << 20;
constexpr std::chrono::milliseconds kStuckAfter{500};
constexpr std::chrono::seconds kIdleAfter{1};

using system::MutexLock;
using Clock = system::ConditionVariable::Clock;

}  // namespace

// Decoding threads use it for every sample, so they take no lock: all but the atomics is written before `ready`.
struct ChunkState {
  Load load;
  system::AlignedBuffer overflow;  // owns the load's memory where that is not in the ring
  std::atomic<bool> ready = false;
  std::atomic<bool> reloaded = false;
  std::atomic<uint32_t> released = 0;  // deliveries
};

struct Epoch {
  explicit Epoch(Schedule planned) : schedule(std::move(planned)), chunks(schedule.chunks.size()) {}

  const Schedule schedule;
  std::vector<ChunkState> chunks;  // aligned with the schedule's
  ReadCounters counters;
};

// One thread admits turns in order, as memory allows, and the queues' threads read them. Every thread shares in
// owning the engine, so that one which is stuck in a read can outlive the ReadAhead.
class ReadAhead::Engine : public std::enable_shared_from_this<Engine> {
 public:
  Engine(Pack pack, const Access& access, int decode_threads, Schedule first)
      : pack_(std::move(pack)),
        workers_{"seekless-read", decode_threads, "threads"},
        ring_(system::AlignUp(access.memory_bytes)),
        most_waiting_bytes_(access.waiting_bytes),
        sweep_(access.reading == Reading::kSwept ? SweepOf(pack_.index(), first.plan, access) : nullptr),
        current_(std::make_unique<Epoch>(std::move(first))),
        delivering_(current_.get()),
        queues_(pack_.index(), access.cached_end, 1 + decode_threads / kDecodersPerCopier,
                {[this](std::function<void()> work) { StartThread(std::move(work)); },
                 [this](Load load) { MarkReady(std::move(load)); }, cancelled_}) {}

  void Begin(WholeEpochPlanner planner) {
    StartThread([this, epoch = delivering_, planner = std::move(planner)]() mutable {
      if (sweep_) Sweep(epoch->counters);
      for (uint64_t earlier_epochs = 0;; ++earlier_epochs) {
        Admit(*epoch, BytesToReadEarly(epoch->schedule, earlier_epochs));
        const uint64_t number = epoch->schedule.epoch + 1;
        auto next = std::make_unique<Epoch>(Schedule(pack_.index(), planner(number), number));
        epoch = next.get();
        const MutexLock lock(mutex_);
        SEEKLESS_ASSERT(!next_);
        next_ = std::move(next);
        progressed_.NotifyAll();
      }
    });
  }

  void Advance() {
    std::unique_ptr<Epoch> ended;  // freed after the lock
    const MutexLock lock(mutex_);
    ThrowIfCancelled();
    while (!next_) AwaitProgress();
    ended = std::exchange(current_, std::move(next_));
    delivering_ = current_.get();
    chunks_demanded_ = 0;
    admission_changed_.NotifyOne();
  }

  const Epoch& epoch() const { return *delivering_; }

  format::Bytes Record(uint32_t read, std::chrono::nanoseconds& waited) {
    const Schedule& schedule = delivering_->schedule;
    const Schedule::Place place = schedule.places[read];
    ChunkState& chunk = delivering_->chunks[place.chunk];
    SEEKLESS_ASSERT(chunk.released < schedule.chunks[place.chunk].deliveries);
    if (!chunk.ready.load(std::memory_order_acquire)) {
      const auto start = Clock::now();
      const MutexLock lock(mutex_);
      chunks_demanded_ = std::max<size_t>(chunks_demanded_, place.chunk + 1);
      admission_changed_.NotifyOne();
      ThrowIfCancelled();
      while (!chunk.ready) AwaitProgress();
      waited += Clock::now() - start;
    }
    if (chunk.load.route == Route::kAdopted) return {};
    return {chunk.load.memory + place.offset, pack_.index().record_bytes()[schedule.plan.reads[read]]};
  }

  void Fetch(uint32_t read, uint64_t offset, std::span<uint8_t> out, std::chrono::nanoseconds& waited) {
    ChunkState& chunk = delivering_->chunks[delivering_->schedule.places[read].chunk];
    queues_.cached_records().Fetch(chunk.load, chunk.reloaded, read, offset, out, waited);
  }

  format::Record FetchAgain(uint32_t read, std::vector<uint8_t>& buffer, std::chrono::nanoseconds& waited) {
    const ChunkState& chunk = delivering_->chunks[delivering_->schedule.places[read].chunk];
    if (chunk.ready && chunk.load.error) throw IoError(*chunk.load.error);
    const auto start = Clock::now();
    const system::ReadTally& tally = system::ReadTally::OfThisThread() = {.retries = 1};
    format::Record record = pack_.index().FetchAgain(delivering_->schedule.plan.reads[read], buffer);
    waited += Clock::now() - start;
    delivering_->counters.Add(tally);
    return record;
  }

  void Release(std::span<const Delivery> deliveries) {
    const Schedule& schedule = delivering_->schedule;
    for (const Delivery& delivery : deliveries) {
      const uint32_t number = schedule.places[delivery.read].chunk;
      ChunkState& chunk = delivering_->chunks[number];
      SEEKLESS_ASSERT(chunk.ready);
      if (++chunk.released < schedule.chunks[number].deliveries) continue;
      queues_.Finish(chunk.load);
      if (chunk.overflow.size() > 0) {
        chunk.overflow = {};
        if (!schedule.chunks[number].waits_long) continue;
      }
      const MutexLock lock(mutex_);
      if (schedule.chunks[number].waits_long) {
        waiting_bytes_ -= schedule.chunks[number].MemoryBytes();
      } else {
        ring_.Free(chunk.load.memory);
      }
      admission_changed_.NotifyOne();
    }
  }

  void Cancel(std::exception_ptr reason) {
    {
      const MutexLock lock(mutex_);
      if (!reason_) reason_ = std::move(reason);
      cancelled_ = true;
    }
    admission_changed_.NotifyAll();
    progressed_.NotifyAll();
    queues_.Wake();
  }

  void EndThreads() {
    SEEKLESS_ASSERT(cancelled_);
    const auto deadline = Clock::now() + kStuckAfter;
    MutexLock lock(mutex_);
    while (threads_ended_ < threads_.size() && progressed_.WaitUntil(mutex_, deadline)) {
    }
    const bool ended = threads_ended_ == threads_.size();
    std::vector<std::thread> threads = std::move(threads_);
    lock.Unlock();
    for (std::thread& thread : threads) ended ? thread.join() : thread.detach();
  }

 private:
  static std::unique_ptr<Epoch> SweepOf(const format::Index& index, const Plan& plan, const Access& access) {
    Plan sorted{.reads = plan.reads};
    std::sort(sorted.reads.begin(), sorted.reads.end());
    sorted.reads.erase(std::unique(sorted.reads.begin(), sorted.reads.end()), sorted.reads.end());
    return std::make_unique<Epoch>(Schedule(index, std::move(sorted), 0, access.shared_gap_bytes));
  }

  // Reads for the sake of the cache alone. Damage is left for the epoch to meet.
  void Sweep(ReadCounters& counters) {
    for (const Turn& turn : sweep_->schedule.turns) {
      AwaitSweep(kSweepBytesInFlight);
      std::vector<Load> loads;
      for (size_t i = turn.first_chunk; i < turn.end_chunk; ++i) {
        const Chunk& chunk = sweep_->schedule.chunks[i];
        const system::AlignedBuffer& memory = sweep_->chunks[i].overflow = system::AlignedBuffer(chunk.MemoryBytes());
        loads.push_back({&sweep_->schedule, &chunk, &counters, memory.data()});
        const MutexLock lock(mutex_);
        sweeping_bytes_ += chunk.MemoryBytes();
      }
      queues_.Submit(std::move(loads));
    }
    AwaitSweep(0);
  }

  void AwaitSweep(uint64_t most_bytes) {
    const MutexLock lock(mutex_);
    ThrowIfCancelled();
    while (sweeping_bytes_ > most_bytes) AwaitProgress();
  }

  void ThrowIfCancelled() const SEEKLESS_REQUIRES(mutex_) {
    if (cancelled_) std::rethrow_exception(reason_);
  }

  void AwaitProgress() SEEKLESS_REQUIRES(mutex_) {
    progressed_.Wait(mutex_);
    ThrowIfCancelled();
  }

  // The admitting thread waits here whenever the trainer takes no batches, so this is where files are given back.
  void AwaitAdmission(MutexLock& lock) SEEKLESS_REQUIRES(mutex_) SEEKLESS_UNCHECKED_LOCKING {
    if (!admission_changed_.WaitUntil(mutex_, Clock::now() + kIdleAfter)) {
      lock.Unlock();
      queues_.CloseFiles();
      lock.Lock();
    }
    ThrowIfCancelled();
  }

  void StartThread(std::function<void()> work) {
    const MutexLock lock(mutex_);
    if (cancelled_) return;
    threads_.reserve(threads_.size() + 1);
    threads_.push_back(system::StartThread(workers_, [self = shared_from_this(), work = std::move(work)] {
      Engine& engine = *self;
      try {
        work();
      } catch (...) {
        engine.Cancel(std::current_exception());
      }
      const MutexLock ending(engine.mutex_);
      ++engine.threads_ended_;
      engine.progressed_.NotifyAll();
    }));
  }

  void MarkReady(Load load) {
    const MutexLock lock(mutex_);
    if (sweep_ && load.schedule == &sweep_->schedule) {
      sweep_->chunks[load.chunk - sweep_->schedule.chunks.data()].overflow = {};
      sweeping_bytes_ -= load.chunk->MemoryBytes();
      return progressed_.NotifyAll();
    }
    Epoch& epoch = load.schedule == &current_->schedule ? *current_ : *next_;
    ChunkState& chunk = epoch.chunks[load.chunk - epoch.schedule.chunks.data()];
    SEEKLESS_ASSERT(!chunk.ready);
    chunk.load = std::move(load);
    chunk.ready.store(true, std::memory_order_release);
    progressed_.NotifyAll();
  }

  uint64_t BytesToReadEarly(const Schedule& schedule, uint64_t earlier_epochs) const {
    const system::Volume& volume = pack_.index().volume();
    if (!volume.IsRemote()) return schedule.bytes / kNextEpochDivisor;
    // The second epoch would fetch what the first is about to bring into the cache folder.
    return earlier_epochs == 1 && volume.CacheDirBytes() > 0 ? 0 : schedule.bytes / kRemoteNextEpochDivisor;
  }

  // Returns once the epoch is current and all of it is submitted.
  void Admit(Epoch& epoch, uint64_t early_bytes) {
    uint64_t admitted_bytes = 0;
    for (const Turn& turn : epoch.schedule.turns) {
      admitted_bytes += turn.bytes;
      if (admitted_bytes > early_bytes) AwaitCurrent(epoch);
      std::vector<Load> loads;
      for (size_t i = turn.first_chunk; i < turn.end_chunk; ++i) {
        loads.push_back({&epoch.schedule, &epoch.schedule.chunks[i], &epoch.counters, AwaitMemory(epoch, turn, i)});
      }
      queues_.Submit(std::move(loads));
    }
    AwaitCurrent(epoch);
  }

  void AwaitCurrent(const Epoch& epoch) {
    MutexLock lock(mutex_);
    ThrowIfCancelled();
    while (current_.get() != &epoch) AwaitAdmission(lock);
  }

  uint8_t* AwaitMemory(Epoch& epoch, const Turn& turn, size_t chunk) {
    const uint64_t bytes = epoch.schedule.chunks[chunk].MemoryBytes();
    // In the ring, such a chunk would keep all that is read after it from being freed.
    const bool waits_long = epoch.schedule.chunks[chunk].waits_long;
    MutexLock lock(mutex_);
    ThrowIfCancelled();
    while (!waits_long || waiting_bytes_ + bytes > most_waiting_bytes_) {
      if (uint8_t* const memory = waits_long ? nullptr : ring_.Allocate(bytes)) return memory;
      // A turn that a decoder waits for cannot wait for the ring: a record may be larger than all of it.
      if (current_.get() == &epoch && chunks_demanded_ > turn.first_chunk) break;
      AwaitAdmission(lock);
    }
    if (waits_long) waiting_bytes_ += bytes;
    epoch.chunks[chunk].overflow = system::AlignedBuffer(bytes);
    return epoch.chunks[chunk].overflow.data();
  }

  const Pack pack_;
  const system::Workers workers_;  // a refusal names the decoding threads, which are the ones that the user can lower
  std::atomic<bool> cancelled_ = false;

  system::Mutex mutex_;
  system::ConditionVariable admission_changed_;
  system::ConditionVariable progressed_;
  std::exception_ptr reason_ SEEKLESS_GUARDED_BY(mutex_);
  Ring ring_ SEEKLESS_GUARDED_BY(mutex_);
  const uint64_t most_waiting_bytes_;
  uint64_t waiting_bytes_ SEEKLESS_GUARDED_BY(mutex_) = 0;  // of the chunks that wait long
  const std::unique_ptr<Epoch> sweep_;
  uint64_t sweeping_bytes_ SEEKLESS_GUARDED_BY(mutex_) = 0;
  std::unique_ptr<Epoch> current_ SEEKLESS_GUARDED_BY(mutex_);
  std::unique_ptr<Epoch> next_ SEEKLESS_GUARDED_BY(mutex_);
  size_t chunks_demanded_ SEEKLESS_GUARDED_BY(mutex_) = 0;  // decoders have waited for none beyond these
  std::vector<std::thread> threads_ SEEKLESS_GUARDED_BY(mutex_);
  size_t threads_ended_ SEEKLESS_GUARDED_BY(mutex_) = 0;

  Epoch* delivering_;  // current_, for the callers. They need no lock, since none of them overlaps with Advance.
  ReadQueues queues_;
};

ReadAhead::ReadAhead(const Pack& pack, const Access& access, int decode_threads, Schedule first,
                     WholeEpochPlanner planner)
    : engine_(std::make_shared<Engine>(pack, access, decode_threads, std::move(first))) {
  engine_->Begin(std::move(planner));
}

ReadAhead::~ReadAhead() {
  Cancel();
  engine_->EndThreads();
}

void ReadAhead::Advance() { engine_->Advance(); }
void ReadAhead::Cancel() { engine_->Cancel(std::make_exception_ptr(Cancelled{})); }
const Schedule& ReadAhead::schedule() const { return engine_->epoch().schedule; }
const ReadCounters& ReadAhead::counters() const { return engine_->epoch().counters; }
void ReadAhead::Release(std::span<const Delivery> deliveries) { engine_->Release(deliveries); }

format::Bytes ReadAhead::Record(uint32_t read, std::chrono::nanoseconds& waited) {
  return engine_->Record(read, waited);
}

void ReadAhead::Fetch(uint32_t read, uint64_t offset, std::span<uint8_t> out, std::chrono::nanoseconds& waited) {
  engine_->Fetch(read, offset, out, waited);
}

format::Record ReadAhead::FetchAgain(uint32_t read, std::vector<uint8_t>& buffer, std::chrono::nanoseconds& waited) {
  return engine_->FetchAgain(read, buffer, waited);
}

}  // namespace seekless::reader
