#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "reader/decode/output.h"
#include "reader/decode/sample_memory.h"
#include "reader/decode/sample_writer.h"
#include "reader/io/read_ahead.h"
#include "reader/plan/selection.h"
#include "seekless/batch.h"
#include "seekless/reader.h"
#include "system/byte_budget.h"
#include "system/mutex.h"
#include "system/thread_pool.h"

namespace seekless::reader {

// A record that failed its check, or could not be decoded.
struct Failure {
  size_t place = 0;  // in the batch
  uint32_t position = 0;
  std::string cause;
  std::exception_ptr refusal;  // if the record is good, but the transform cannot work on it
};

struct DecodedBatch {
  Batch batch;
  std::vector<Failure> replaced;
  std::exception_ptr error;  // of a sample that spoils this batch, and no other
};

// Summed over the threads.
struct DecodeTimes {
  std::chrono::nanoseconds working{};
  std::chrono::nanoseconds waiting_for_disk{};
  std::chrono::nanoseconds waiting_for_memory{};
};

// Turns records into batches, one schedule after another. Its threads write each sample straight into its place. Use
// it from one thread at a time.
class DecodePool {
 public:
  // All of it outlives the pool.
  struct Context {
    const Selection& selection;
    const Output& output;
    const ReaderOptions& options;
    ReadAhead& read_ahead;
    bool leaves_cached;  // as in Access
  };

  DecodePool(const Context& context, int threads);
  // Unless the pool is done, cancel the read-ahead first.
  ~DecodePool();

  int threads() const { return static_cast<int>(scratch_.size()); }
  // Whether every batch of the schedule was taken. Only then may Begin be called, and only until then Wait and Take.
  bool done() const { return taken_ == schedule_->plan.batch_count(); }

  // Takes up the read-ahead's current schedule.
  void Begin();
  // Whether the next batch is ready.
  bool Wait(std::chrono::milliseconds timeout);
  // Takes the batch that is ready, or throws an error that ends the epoch.
  DecodedBatch Take();

  // Since the schedule began.
  DecodeTimes times() const;

 private:
  // A batch in the making. Each task writes its own samples, and the last one to end completes the slot.
  struct Slot {
    Batch batch;
    BatchArrays arrays;  // which the batch gets as it is taken
    std::span<const Delivery> deliveries;
    std::vector<Failure> failures;
    std::exception_ptr error;
    uint64_t own_bytes = 0;  // of arrays that are in own_allocator_'s memory
  };

  // What the tasks of a slot have reported so far.
  struct Tally {
    size_t samples = 0;
    std::vector<Failure> failures;
  };

  Slot& SlotOf(size_t step) { return slots_[step % slots_.size()]; }
  void OpenBatches();
  Slot NewSlot(std::span<const Delivery> deliveries);
  std::shared_ptr<std::byte> Allocate(size_t bytes, size_t samples, const Shape& shape);
  void HandOverArrays(Slot& slot);

  // The rest runs on the pool's threads.
  void RunTask(size_t step, size_t task, DecodeScratch& scratch);
  void AwaitRoom(size_t step);
  bool Report(size_t step, const Tally& task, const DecodeTimes& times);
  void Finish(Slot& slot, DecodeScratch& scratch);
  void Replace(Slot& slot, const Failure& failure, DecodeScratch& scratch);
  void WriteWithoutBytes(uint32_t position, uint32_t repeat, Batch& batch, size_t place) const;
  format::Record CachedRecord(uint32_t read, DecodeScratch& scratch, std::chrono::nanoseconds& waited);
  format::Record CheckedRecord(uint32_t read, DecodeScratch& scratch, std::chrono::nanoseconds& waited);
  template <typename GetRecord>
  void Write(const GetRecord& get_record, uint32_t position, uint32_t repeat, Slot& slot, size_t place,
             DecodeScratch& scratch, DecodeTimes& times);

  const Context context_;
  const size_t samples_per_task_;
  std::vector<DecodeScratch> scratch_;  // one for each thread
  std::vector<Slot> slots_;
  const std::shared_ptr<BatchAllocator> allocator_;
  // Where shapes vary, they are known only on the decoding threads, which must not call the user's allocator.
  const std::shared_ptr<BatchAllocator> own_allocator_;
  system::ByteBudget large_samples_;
  const Schedule* schedule_ = nullptr;  // replaced only while there are no tasks
  size_t opened_ = 0;
  size_t taken_ = 0;
  std::atomic<bool> stopping_ = false;

  mutable system::Mutex mutex_;
  system::ConditionVariable room_made_;
  std::vector<Tally> tallies_ SEEKLESS_GUARDED_BY(mutex_);  // aligned with slots_
  DecodeTimes times_ SEEKLESS_GUARDED_BY(mutex_);
  uint64_t ready_own_bytes_ SEEKLESS_GUARDED_BY(mutex_) = 0;
  size_t urgent_end_ SEEKLESS_GUARDED_BY(mutex_) = 0;  // steps before it do not wait for room

  system::ThreadPool pool_;
};

}  // namespace seekless::reader
