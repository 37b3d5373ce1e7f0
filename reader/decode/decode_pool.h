#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "reader/decode/output.h"
#include "reader/decode/sample_memory.h"
#include "reader/io/read_ahead.h"
#include "reader/plan/selection.h"
#include "seekless/batch.h"
#include "seekless/reader.h"
#include "system/byte_budget.h"

namespace seekless::reader {

// A record that failed its check, or could not be decoded.
struct Failure {
  size_t place = 0;  // in the batch
  uint32_t position = 0;
  std::string cause;
};

struct DecodedBatch {
  Batch batch;
  std::vector<Failure> replaced;
};

// Summed over the threads.
struct DecodeTimes {
  std::chrono::nanoseconds working{};
  std::chrono::nanoseconds waiting_for_disk{};
  std::chrono::nanoseconds waiting_for_memory{};
};

// Turns one schedule's records into batches. Its threads write each sample straight into its place. Use it from
// one thread at a time.
class DecodePool {
 public:
  // All of it outlives the pool.
  struct Context {
    const Selection& selection;
    const Output& output;
    const ReaderOptions& options;
    BatchAllocator& allocator;
    ReadAhead& read_ahead;
    Schedule& schedule;
    std::span<DecodeScratch> scratch;  // one for each thread
  };

  // How many batches a pool works on at once.
  static size_t Depth(size_t threads, size_t batch_size);

  explicit DecodePool(const Context& context);
  DecodePool(const DecodePool&) = delete;
  // Unless the pool is done, cancel the read-ahead first.
  ~DecodePool();

  bool done() const { return taken_ == context_.schedule.plan.batch_count(); }
  // Whether the next batch is ready. Call neither once the pool is done.
  bool Wait(std::chrono::milliseconds timeout);
  // Takes the batch that is ready, or throws what went wrong with it.
  DecodedBatch Take();

  DecodeTimes times() const;

 private:
  // A batch in the making.
  struct Slot {
    Batch batch;
    std::span<const Delivery> deliveries;
    size_t claimed = 0;
    size_t finished = 0;
    std::vector<Failure> failures;
    std::exception_ptr error;
    bool ready = false;
    uint64_t own_bytes = 0;  // of views that are in own_allocator_'s memory
  };

  Slot& SlotOf(size_t step) { return slots_[step % slots_.size()]; }
  void OpenBatches();
  Batch NewBatch(size_t count);
  std::shared_ptr<std::byte> AllocateView(const Images& view, size_t capacity);
  void HandOverViews(Slot& slot);
  bool HasWork() const;
  void Work(DecodeScratch& scratch);
  void Fill(Slot& slot, size_t place, DecodeScratch& scratch, DecodeTimes& times);
  void Finish(Slot& slot, DecodeScratch& scratch);
  void Replace(Slot& slot, const Failure& failure, DecodeScratch& scratch);
  format::Record CheckedRecord(uint32_t read, DecodeScratch& scratch, std::chrono::nanoseconds& waited);
  template <typename GetRecord>
  void Write(const GetRecord& get_record, uint32_t position, uint32_t repeat, Batch& batch, size_t place,
             DecodeScratch& scratch, DecodeTimes& times);
  std::byte* PlaceOf(Batch& batch, size_t place, size_t view, const Shape& shape, SampleMemory& memory) const;
  void Stop();

  const Context context_;
  const size_t samples_per_task_;
  std::vector<Slot> slots_;
  system::ByteBudget large_samples_;
  // Where shapes vary, they are known only on the decoding threads, which must not call the user's allocator.
  const std::shared_ptr<BatchAllocator> own_allocator_;

  mutable std::mutex mutex_;
  std::condition_variable work_offered_;
  std::condition_variable batch_ready_;
  size_t taken_ = 0;
  size_t opened_ = 0;
  size_t claiming_ = 0;  // the first step with samples that no thread has claimed
  uint64_t ready_own_bytes_ = 0;
  DecodeTimes times_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace seekless::reader
