#include "reader/decode/decode_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <iterator>
#include <utility>

#include "format/limits.h"
#include "format/pieces.h"
#include "reader/decode/recycling_allocator.h"
#include "reader/decode/stored_image.h"
#include "reader/plan/sequence.h"
#include "seekless/internal/interruption.h"
#include "seekless/internal/random.h"
#include "seekless/text.h"
#include "system/invariant.h"

namespace seekless::reader {
namespace {

constexpr size_t kLeastBatches = 4;

// A task is about a millisecond of work, so that even 128 threads rarely meet at a mutex.
constexpr uint64_t kTaskBytes = 256 << 10;
constexpr uint64_t kShortTaskBytes = 48 << 10;
constexpr uint64_t kMaxTaskSamples = 32;

// Added to the place in the batch, it gives a replacement other random draws than the sample that it copies.
constexpr uint32_t kFirstReplacementRepeat = 1U << 31;
constexpr int kMaxReplacementReads = 100;

// Batches leave in order, so while one thread decodes an image of many times the usual size, the others need work.
size_t OpenBatchCount(size_t threads, size_t batch_size) {
  constexpr size_t kMoreSamplesPerThread = 8;
  return kLeastBatches + kMoreSamplesPerThread * threads / batch_size;
}

size_t SamplesPerTask(const DecodePool::Context& context, size_t threads) {
  const size_t batch_size = context.options.batch_size;
  const auto samples_for = [&](uint64_t task_bytes, size_t batches) {
    return std::min(task_bytes / context.selection.mean_record_bytes(), batches * batch_size / threads);
  };
  // Two batches should give every thread a task. With tiny images, such a task would cost less than waking a thread, so
  // all the open batches are divided instead.
  const uint64_t samples =
      std::max(samples_for(kTaskBytes, 2), samples_for(kShortTaskBytes, OpenBatchCount(threads, batch_size)));
  return std::clamp<uint64_t>(samples, 1, kMaxTaskSamples);
}

}  // namespace

DecodePool::DecodePool(const Context& context, int threads)
    : context_(context),
      samples_per_task_(SamplesPerTask(context, threads)),
      scratch_(threads),
      slots_(OpenBatchCount(threads, context.options.batch_size)),
      allocator_(context.options.allocator
                     ? context.options.allocator
                     : MakeRecyclingAllocator((slots_.size() + 1) * context.output.FixedArrayCount())),
      own_allocator_(MakeRecyclingAllocator(0)),
      large_samples_(context.options.window_bytes),
      tallies_(slots_.size()),
      pool_({"seekless-decode", threads, "threads"}) {
  pool_.GrowTo(threads);
  Begin();
}

DecodePool::~DecodePool() {
  const system::MutexLock lock(mutex_);
  stopping_ = true;
  room_made_.NotifyAll();
}

void DecodePool::Begin() {
  SEEKLESS_ASSERT(taken_ == opened_);
  schedule_ = &context_.read_ahead.schedule();
  opened_ = taken_ = 0;
  const system::MutexLock lock(mutex_);
  SEEKLESS_ASSERT(ready_own_bytes_ == 0);
  times_ = {};
  urgent_end_ = kLeastBatches;
}

DecodePool::Slot DecodePool::NewSlot(std::span<const Delivery> deliveries) {
  const Output& output = context_.output;
  const size_t count = deliveries.size();
  Batch batch;
  batch.ids_.resize(count);
  batch.labels_.resize(count);
  if (output.pipeline) {
    batch.deferred_.assign(output.pipeline->deferred().begin(), output.pipeline->deferred().end());
  } else {
    batch.files_.resize(count);
  }
  // A short last batch takes a full buffer, which the allocator has at hand, and not a new one of its own size.
  const size_t capacity = std::max(count, schedule_->plan.Batch(0).size());
  const auto allocate = [&](size_t bytes, const Shape& shape) {
    return Allocate(bytes / count * capacity, capacity, shape);
  };
  const size_t bucket = context_.selection.Bucket(schedule_->plan.reads[deliveries.front().read]);
  return {std::move(batch), BatchArrays(output, count, std::cref(allocate), bucket), deliveries};
}

std::shared_ptr<std::byte> DecodePool::Allocate(size_t bytes, size_t samples, const Shape& shape) {
  try {
    return allocator_->Allocate(bytes);
  } catch (const std::bad_alloc&) {
    const std::string what = shape == Shape{} ? "arrays" : fmt::format("images of {} x {}", shape.width, shape.height);
    throw OutOfMemory(bytes, fmt::format("for a batch of {} {}", samples, what),
                      "Lower batch_size or the size that the transform gives, or hold fewer batches");
  }
}

void DecodePool::HandOverArrays(Slot& slot) {
  if (context_.options.allocator) {
    ForEachPixelBuffer(slot.arrays, [this](std::shared_ptr<std::byte>& data, size_t bytes, const Shape& shape) {
      std::shared_ptr<std::byte> memory = Allocate(bytes, 1, shape);
      std::memcpy(memory.get(), data.get(), bytes);
      data = std::move(memory);
    });
  }
  const system::MutexLock lock(mutex_);
  ready_own_bytes_ -= std::exchange(slot.own_bytes, 0);
  room_made_.NotifyAll();
}

void DecodePool::OpenBatches() {
  for (; opened_ < std::min(taken_ + slots_.size(), schedule_->plan.batch_count()); ++opened_) {
    const std::span<const Delivery> deliveries = schedule_->plan.Batch(opened_);
    SlotOf(opened_) = NewSlot(deliveries);
    pool_.Submit((deliveries.size() + samples_per_task_ - 1) / samples_per_task_,
                 [this, step = opened_](size_t task, int thread) { RunTask(step, task, scratch_[thread]); });
  }
}

bool DecodePool::Wait(std::chrono::milliseconds timeout) {
  SEEKLESS_ASSERT(!done());
  OpenBatches();
  if (!pool_.OldestIsDone(timeout)) return false;
  if (SlotOf(taken_).own_bytes > 0) HandOverArrays(SlotOf(taken_));
  return true;
}

DecodedBatch DecodePool::Take() {
  pool_.CollectOldest();
  Slot& slot = SlotOf(taken_++);
  SEEKLESS_ASSERT(slot.own_bytes == 0);
  if (context_.output.shapes_vary()) {
    const system::MutexLock lock(mutex_);
    urgent_end_ = taken_ + kLeastBatches;
    room_made_.NotifyAll();
  }
  if (!slot.error) {
    slot.arrays.StackWhereShapesAgree(
        [&](size_t bytes, const Shape& shape) { return Allocate(bytes, slot.arrays.count, shape); });
  }
  slot.batch.views_ = std::move(slot.arrays.views);
  slot.batch.targets_ = std::move(slot.arrays.targets);
  return {std::move(slot.batch), std::move(slot.failures), std::move(slot.error)};
}

DecodeTimes DecodePool::times() const {
  const system::MutexLock lock(mutex_);
  return times_;
}

void DecodePool::RunTask(size_t step, size_t task, DecodeScratch& scratch) {
  if (context_.output.shapes_vary()) AwaitRoom(step);
  const internal::Interruption interruption([this] {
    if (stopping_) throw Cancelled{};
  });
  Slot& slot = SlotOf(step);
  const size_t begin = task * samples_per_task_;
  Tally tally{std::min(samples_per_task_, slot.deliveries.size() - begin)};
  DecodeTimes times;
  const auto start = std::chrono::steady_clock::now();
  for (size_t place = begin; place < begin + tally.samples; ++place) {
    if (stopping_) return;
    const Delivery delivery = slot.deliveries[place];
    const uint32_t position = schedule_->plan.reads[delivery.read];
    if (context_.leaves_cached && context_.read_ahead.Record(delivery.read, times.waiting_for_disk).empty()) {
      WriteWithoutBytes(position, delivery.repeat, slot.batch, place);
      continue;
    }
    try {
      Write([&] { return CheckedRecord(delivery.read, scratch, times.waiting_for_disk); }, position, delivery.repeat,
            slot, place, scratch, times);
    } catch (const CorruptDataError& error) {
      tally.failures.push_back({place, position, error.what()});
    } catch (const UsageError&) {
      tally.failures.push_back({place, position, {}, std::current_exception()});
    }
  }
  times.working = std::chrono::steady_clock::now() - start - times.waiting_for_disk - times.waiting_for_memory;
  if (Report(step, tally, times)) Finish(slot, scratch);
}

// Images that keep their own size may be huge. So only the next few batches are decoded whatever they take, and later
// ones wait while the batches that are ready fill `window_bytes`.
void DecodePool::AwaitRoom(size_t step) {
  const system::MutexLock lock(mutex_);
  while (!stopping_ && step >= urgent_end_ && ready_own_bytes_ >= context_.options.window_bytes)
    room_made_.Wait(mutex_);
}

// Returns whether this was the last task of its batch. The slot then has the failures of all.
bool DecodePool::Report(size_t step, const Tally& task, const DecodeTimes& times) {
  const system::MutexLock lock(mutex_);
  times_.working += times.working;
  times_.waiting_for_memory += times.waiting_for_memory;
  times_.waiting_for_disk += times.waiting_for_disk;
  Tally& tally = tallies_[step % tallies_.size()];
  tally.failures.insert(tally.failures.end(), task.failures.begin(), task.failures.end());
  tally.samples += task.samples;
  if (tally.samples < SlotOf(step).deliveries.size()) return false;
  SlotOf(step).failures = std::exchange(tally, {}).failures;
  return true;
}

void DecodePool::WriteWithoutBytes(uint32_t position, uint32_t repeat, Batch& batch, size_t place) const {
  batch.ids_[place] = context_.selection.index().ids()[position];
  batch.labels_[place] = context_.selection.Label(position);
  batch.files_[place].repeat = repeat;
}

// Of large tiles it reads all but the data, and leaves `scratch.fetch` to get what a crop needs of that.
format::Record DecodePool::CachedRecord(uint32_t read, DecodeScratch& scratch, std::chrono::nanoseconds& waited) {
  const format::Index& index = context_.selection.index();
  const uint32_t position = schedule_->plan.reads[read];
  const uint32_t bytes = index.record_bytes()[position];
  if (scratch.record.size() < bytes) scratch.record.resize(bytes);
  const std::span<uint8_t> memory(scratch.record.data(), bytes);
  if (!context_.output.pipeline || !index.manifest().description.packing.tile || bytes < format::kLeastBytesInPieces) {
    context_.read_ahead.Fetch(read, 0, memory, waited);
    return index.ParseAt(position, memory);
  }
  format::PartialRecord partial(memory, index.LineageAt(position), [this, read, &waited](uint64_t at, auto out) {
    context_.read_ahead.Fetch(read, at, out, waited);
  });
  if (!partial.is_partial()) return index.ParseAt(position, memory);
  format::Record record = index.ParseWith(format::BodyCheck::kPartialRecord, position, memory);
  if (!IsTiled(record.codec) || record.compressed) {
    partial.Fetch(record.data);
  } else {
    scratch.fetch = [&index, position, partial = std::move(partial)](format::Bytes part) mutable {
      index.SortingReadErrors(position, [&] { partial.Fetch(part); });
    };
  }
  return record;
}

format::Record DecodePool::CheckedRecord(uint32_t read, DecodeScratch& scratch, std::chrono::nanoseconds& waited) {
  const format::Index& index = context_.selection.index();
  const uint32_t position = schedule_->plan.reads[read];
  return index.SortingReadErrors(position, [&] {
    try {
      const format::Bytes bytes = context_.read_ahead.Record(read, waited);
      return bytes.empty() ? CachedRecord(read, scratch, waited) : index.ParseAt(position, bytes);
    } catch (const CorruptDataError&) {
      return context_.read_ahead.FetchAgain(read, scratch.record, waited);
    }
  });
}

template <typename GetRecord>
void DecodePool::Write(const GetRecord& get_record, uint32_t position, uint32_t repeat, Slot& slot, size_t place,
                       DecodeScratch& scratch, DecodeTimes& times) {
  SampleMemory memory(scratch, large_samples_, stopping_, times.waiting_for_memory);
  const image::MemoryClaim claim = [&memory](uint64_t bytes) { memory.Claim(bytes); };
  Batch& batch = slot.batch;
  format::Record record;
  try {
    memory.Claim(context_.selection.index().record_bytes()[position]);
    scratch.fetch = nullptr;
    record = get_record();
    if (record.compressed) memory.Claim(record.file_bytes);
    image::EncodedImage image = StoredImage(record, scratch.file);
    if (scratch.fetch) image.fetch = &scratch.fetch;
    SampleWriter({context_.output, slot.arrays, place, scratch, claim, *own_allocator_}, record)
        .Write(image, {context_.options.seed, schedule_->epoch, record.id, repeat});
    if (!context_.output.pipeline) {
      const format::Bytes whole = StoredBytes(record);
      batch.files_[place] = {
          context_.options.whole_records ? std::vector(whole.begin(), whole.end()) : FileOfImage(image),
          image.orientation, repeat};
    }
  } catch (const UsageError& error) {
    ThrowRefusal(record.path, record.size, error);
  } catch (const std::bad_alloc&) {
    const std::string sample = record.path.empty() ? "a record" : DescribeImage(record.path, record.size);
    throw OutOfMemory(
        memory.claimed_bytes(), "for " + sample,
        fmt::format("Lower threads (now {}) or window_bytes, or pack smaller images with --max-short-side", threads()));
  }
  batch.ids_[place] = record.id;
  batch.labels_[place] = context_.selection.Label(position);
}

// Deals with failures in the order of the batch, so that the outcome does not depend on the threads.
void DecodePool::Finish(Slot& slot, DecodeScratch& scratch) {
  std::ranges::sort(slot.failures, {}, &Failure::place);
  if (const auto refused = std::ranges::find_if(slot.failures, [](const Failure& each) { return bool(each.refusal); });
      refused != slot.failures.end()) {
    slot.error = refused->refusal;
  } else if (!slot.failures.empty()) {
    // Called even where samples are replaced, because Damage throws if the whole pack was replaced on the disk.
    const Failure& first = slot.failures.front();
    const CorruptDataError damage = context_.selection.index().Damage(first.position, first.cause);
    if (context_.options.on_damage == OnDamage::kRaise) slot.error = std::make_exception_ptr(damage);
  }
  if (slot.error) slot.failures.clear();
  for (const Failure& failure : slot.failures) Replace(slot, failure, scratch);
  context_.read_ahead.Release(slot.deliveries);
  if (slot.error || !context_.output.shapes_vary()) return;
  ForEachPixelBuffer(slot.arrays, [&](const auto& /*data*/, size_t bytes, const Shape&) { slot.own_bytes += bytes; });
  const system::MutexLock lock(mutex_);
  ready_own_bytes_ += slot.own_bytes;
}

void DecodePool::Replace(Slot& slot, const Failure& failure, DecodeScratch& scratch) {
  const format::Index& index = context_.selection.index();
  const std::vector<uint32_t>& reads = schedule_->plan.reads;
  DecodeTimes uncounted;
  const auto replace_with = [&](uint32_t position, const auto& get_record) {
    try {
      Write(get_record, position, kFirstReplacementRepeat + failure.place, slot, failure.place, scratch, uncounted);
      return true;
    } catch (const CorruptDataError&) {
      return false;
    }
  };

  // The batch's own records are the part of the window that is sure to be in memory.
  const size_t count = slot.deliveries.size();
  for (size_t i = 1; i < count && slot.failures.size() < count; ++i) {
    const uint32_t read = slot.deliveries[(failure.place + i) % count].read;
    if (replace_with(reads[read], [&] { return CheckedRecord(read, scratch, uncounted.waiting_for_disk); })) return;
  }
  const Population population = context_.selection.population();
  std::vector<uint32_t> same_bucket;
  if (!population.buckets.empty()) {
    std::ranges::copy_if(population.selected, std::back_inserter(same_bucket), [&](uint32_t position) {
      return population.buckets[position] == population.buckets[failure.position];
    });
  }
  const std::span<const uint32_t> candidates = same_bucket.empty() ? population.selected : same_bucket;
  internal::Random random({kReplacementStream, context_.options.seed, schedule_->epoch, failure.position});
  for (int attempt = 0; attempt < kMaxReplacementReads && !stopping_; ++attempt) {
    const uint32_t position = candidates[random.Below(candidates.size())];
    if (!population.weights.empty() && population.weights[position] == 0) continue;
    if (replace_with(position, [&] { return index.ReadRecord(position, scratch.record); })) return;
  }
  throw index.Damage(failure.position, failure.cause + ", and no good sample was found to replace it");
}

}  // namespace seekless::reader
