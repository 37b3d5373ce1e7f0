#include "reader/decode/decode_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "format/limits.h"
#include "reader/decode/recycling_allocator.h"
#include "reader/decode/stored_image.h"
#include "reader/plan/sequence.h"
#include "seekless/internal/random.h"
#include "seekless/text.h"
#include "system/threads.h"

namespace seekless::reader {
namespace {

constexpr size_t kLeastBatches = 4;

// A thread claims about a millisecond of work at once, so that even 128 threads rarely meet at the mutex.
constexpr uint64_t kTaskBytes = 256 << 10;
constexpr uint64_t kShortTaskBytes = 48 << 10;
constexpr uint64_t kMaxTaskSamples = 32;

// Added to the place in the batch, it gives a replacement other random draws than the sample that it copies.
constexpr uint32_t kFirstReplacementRepeat = 1U << 31;
constexpr int kMaxReplacementReads = 100;

size_t SamplesPerTask(const DecodePool::Context& context) {
  const size_t threads = context.scratch.size();
  const size_t batch_size = context.options.batch_size;
  const auto samples_for = [&](uint64_t task_bytes, size_t batches) {
    return std::min(task_bytes / context.selection.mean_record_bytes(), batches * batch_size / threads);
  };
  // The threads share two batches. Tiny images may spread over all that are open, or waking would outweigh the work.
  const uint64_t samples =
      std::max(samples_for(kTaskBytes, 2), samples_for(kShortTaskBytes, DecodePool::Depth(threads, batch_size)));
  return std::clamp<uint64_t>(samples, 1, kMaxTaskSamples);
}

}  // namespace

// Batches leave in order, so while one thread decodes an image of many times the usual size, the others need work.
size_t DecodePool::Depth(size_t threads, size_t batch_size) {
  constexpr size_t kMoreSamplesPerThread = 8;
  return kLeastBatches + kMoreSamplesPerThread * threads / batch_size;
}

DecodePool::DecodePool(const Context& context)
    : context_(context),
      samples_per_task_(SamplesPerTask(context)),
      slots_(Depth(context.scratch.size(), context.options.batch_size)),
      large_samples_(context.options.window_bytes),
      own_allocator_(MakeRecyclingAllocator(0)) {
  const system::Workers workers{"seekless-decode", static_cast<int>(context.scratch.size()), "threads"};
  threads_.reserve(workers.count);
  try {
    for (DecodeScratch& scratch : context_.scratch) {
      threads_.push_back(system::StartThread(workers, [this, &scratch] { Work(scratch); }));
    }
  } catch (...) {
    Stop();
    throw;
  }
}

DecodePool::~DecodePool() { Stop(); }

void DecodePool::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_offered_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

Batch DecodePool::NewBatch(size_t count) {
  const Output& output = context_.output;
  // A short last batch takes a full buffer, which the allocator has at hand, and not a new one of its own size.
  const size_t capacity = std::max(count, context_.schedule.plan.Batch(0).size());
  Batch batch;
  batch.ids_.resize(count);
  batch.labels_.resize(count);
  if (output.pipeline) {
    batch.deferred_.assign(output.pipeline->deferred().begin(), output.pipeline->deferred().end());
  } else {
    batch.files_.resize(count);
  }
  for (const Shape& shape : output.shapes) {
    Images images{nullptr, count, shape, output.pipeline->dtype(), output.channels_last};
    images.data = AllocateView(images, capacity);
    batch.views_.push_back(std::move(images));
  }
  return batch;
}

std::shared_ptr<std::byte> DecodePool::AllocateView(const Images& view, size_t capacity) {
  const size_t bytes = view.bytes() / view.count * capacity;
  try {
    return context_.allocator.Allocate(bytes);
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(bytes,
                      fmt::format("for a batch of {} images of {} x {}", capacity, view.shape.width, view.shape.height),
                      "Lower batch_size or the size that the transform gives, or hold fewer batches");
  }
}

void DecodePool::HandOverViews(Slot& slot) {
  if (context_.options.allocator) {
    for (Images& view : slot.batch.views_) {
      std::shared_ptr<std::byte> memory = AllocateView(view, view.count);
      std::memcpy(memory.get(), view.data.get(), view.bytes());
      view.data = std::move(memory);
    }
  }
  const std::lock_guard lock(mutex_);
  ready_own_bytes_ -= std::exchange(slot.own_bytes, 0);
  work_offered_.notify_one();
}

void DecodePool::OpenBatches() {
  const Plan& plan = context_.schedule.plan;
  while (opened_ < std::min(taken_ + slots_.size(), plan.batch_count())) {
    const std::span<const Delivery> deliveries = plan.Batch(opened_);
    SlotOf(opened_) = {NewBatch(deliveries.size()), deliveries};
    {
      const std::lock_guard lock(mutex_);
      ++opened_;
    }
    work_offered_.notify_one();
  }
}

bool DecodePool::Wait(std::chrono::milliseconds timeout) {
  OpenBatches();
  std::unique_lock lock(mutex_);
  Slot& slot = SlotOf(taken_);
  if (!batch_ready_.wait_for(lock, timeout, [&] { return slot.ready; })) return false;
  lock.unlock();
  if (slot.own_bytes > 0) HandOverViews(slot);
  return true;
}

DecodedBatch DecodePool::Take() {
  Slot& slot = SlotOf(taken_);
  if (slot.error) std::rethrow_exception(slot.error);
  const std::lock_guard lock(mutex_);
  ++taken_;
  if (context_.output.shapes_vary()) work_offered_.notify_one();
  return {std::move(slot.batch), std::move(slot.failures)};
}

DecodeTimes DecodePool::times() const {
  const std::lock_guard lock(mutex_);
  return times_;
}

// Images that keep their own size may be huge, so beyond the first few, those that wait to be taken share a bound.
bool DecodePool::HasWork() const {
  return claiming_ < opened_ &&
         (claiming_ < taken_ + kLeastBatches || ready_own_bytes_ < context_.options.window_bytes);
}

void DecodePool::Work(DecodeScratch& scratch) {
  std::unique_lock lock(mutex_);
  while (true) {
    work_offered_.wait(lock, [this] { return stopping_ || HasWork(); });
    if (stopping_) return;
    Slot& slot = SlotOf(claiming_);
    const size_t begin = slot.claimed;
    const size_t end = slot.claimed = std::min(begin + samples_per_task_, slot.deliveries.size());
    if (end == slot.deliveries.size()) ++claiming_;
    const bool more = HasWork();
    lock.unlock();
    if (more) work_offered_.notify_one();  // threads wake each other, and only as long as there is work

    DecodeTimes spent;
    const auto start = std::chrono::steady_clock::now();
    for (size_t place = begin; place < end && !stopping_; ++place) Fill(slot, place, scratch, spent);
    const auto elapsed = std::chrono::steady_clock::now() - start;

    lock.lock();
    times_.working += elapsed - spent.waiting_for_disk - spent.waiting_for_memory;
    times_.waiting_for_memory += spent.waiting_for_memory;
    times_.waiting_for_disk += spent.waiting_for_disk;
    slot.finished += end - begin;
    if (slot.finished < slot.deliveries.size() || stopping_) continue;
    lock.unlock();
    Finish(slot, scratch);
    lock.lock();
    if (context_.output.shapes_vary() && !slot.error) {
      for (const Images& view : slot.batch.views_) slot.own_bytes += view.bytes();
      ready_own_bytes_ += slot.own_bytes;
    }
    slot.ready = true;
    batch_ready_.notify_one();
  }
}

void DecodePool::Fill(Slot& slot, size_t place, DecodeScratch& scratch, DecodeTimes& times) {
  const Delivery delivery = slot.deliveries[place];
  const uint32_t position = context_.schedule.plan.reads[delivery.read];
  try {
    Write([&] { return CheckedRecord(delivery.read, scratch, times.waiting_for_disk); }, position, delivery.repeat,
          slot.batch, place, scratch, times);
  } catch (const CorruptDataError& error) {
    const std::lock_guard lock(mutex_);
    slot.failures.push_back({place, position, error.what()});
  } catch (...) {
    const std::lock_guard lock(mutex_);
    slot.error = std::current_exception();
  }
}

format::Record DecodePool::CheckedRecord(uint32_t read, DecodeScratch& scratch, std::chrono::nanoseconds& waited) {
  const format::Index& index = context_.selection.index();
  Schedule& schedule = context_.schedule;
  const uint32_t position = schedule.plan.reads[read];
  return index.SortingReadErrors(position, [&] {
    try {
      const format::Bytes bytes = context_.read_ahead.Record(schedule, read, scratch.record, waited);
      return format::ParseRecordAt(bytes, index.lineage(), index.location(position));
    } catch (const CorruptDataError&) {
      // A failed read leaves zeros, and is the better explanation.
      if (const std::optional<IoError>& error = schedule.chunks[schedule.places[read].chunk].error)
        throw IoError(*error);
      throw;
    }
  });
}

template <typename GetRecord>
void DecodePool::Write(const GetRecord& get_record, uint32_t position, uint32_t repeat, Batch& batch, size_t place,
                       DecodeScratch& scratch, DecodeTimes& times) {
  SampleMemory memory(scratch, large_samples_, stopping_, times.waiting_for_memory);
  format::Record record;
  try {
    memory.Claim(context_.selection.index().record_bytes()[position]);
    record = get_record();
    if (record.compressed) memory.Claim(record.file_bytes);
    const image::EncodedImage image = StoredImage(record, scratch.file);
    if (const auto& pipeline = context_.output.pipeline) {
      // By reference, so that std::function allocates nothing.
      const auto place_of = [&](size_t view, const Shape& shape) { return PlaceOf(batch, place, view, shape, memory); };
      pipeline->Run(image, {context_.options.seed, context_.schedule.epoch, record.id, repeat}, std::cref(place_of),
                    scratch.workspace, [&memory](uint64_t bytes) { memory.Claim(bytes); });
    } else {
      batch.files_[place] = {{image.data.begin(), image.data.end()}, image.orientation, repeat};
    }
  } catch (const UsageError& error) {
    ThrowRefusal(record.path, record.size, error);
  } catch (const std::bad_alloc&) {
    const std::string sample = record.path.empty() ? "a record" : DescribeImage(record.path, record.size);
    throw OutOfMemory(
        memory.claimed_bytes(), "for " + sample,
        fmt::format("Lower threads (now {}) or window_bytes, or pack smaller images with --max-short-side",
                    context_.scratch.size()));
  }
  batch.ids_[place] = record.id;
  batch.labels_[place] = context_.selection.Label(position);
}

std::byte* DecodePool::PlaceOf(Batch& batch, size_t place, size_t view, const Shape& shape,
                               SampleMemory& memory) const {
  const Output& output = context_.output;
  if (output.shapes_vary()) {
    Images images{nullptr, 1, shape, output.pipeline->dtype(), output.channels_last};
    memory.Claim(images.bytes());
    images.data = own_allocator_->Allocate(images.bytes());
    batch.views_.resize(view);  // a damaged sample may have left some
    return batch.views_.emplace_back(std::move(images)).data.get();
  }
  const Images& images = batch.views_[view];
  // The batch's shapes come from the sizes in the index, so the record contradicts that.
  if (shape != images.shape) {
    throw CorruptDataError(fmt::format("the transform makes it {} x {} pixels, but the batch holds {} x {}",
                                       shape.width, shape.height, images.shape.width, images.shape.height));
  }
  return images.data.get() + images.bytes() / images.count * place;
}

// Deals with failures in the order of the batch, so that the outcome does not depend on the threads.
void DecodePool::Finish(Slot& slot, DecodeScratch& scratch) {
  if (slot.error) return;
  try {
    std::sort(slot.failures.begin(), slot.failures.end(),
              [](const Failure& a, const Failure& b) { return a.place < b.place; });
    if (!slot.failures.empty()) {
      // Damage itself throws where the pack was replaced, which no good sample makes up for.
      const Failure& first = slot.failures.front();
      const CorruptDataError damage = context_.selection.index().Damage(first.position, first.cause);
      if (context_.options.on_damage == OnDamage::kRaise) throw CorruptDataError(damage);
    }
    for (const Failure& failure : slot.failures) Replace(slot, failure, scratch);
    context_.read_ahead.Release(context_.schedule, slot.deliveries);
  } catch (...) {
    slot.error = std::current_exception();
  }
}

void DecodePool::Replace(Slot& slot, const Failure& failure, DecodeScratch& scratch) {
  const format::Index& index = context_.selection.index();
  const std::vector<uint32_t>& reads = context_.schedule.plan.reads;
  DecodeTimes uncounted;
  const auto replace_with = [&](uint32_t position, const auto& get_record) {
    try {
      Write(get_record, position, kFirstReplacementRepeat + failure.place, slot.batch, failure.place, scratch,
            uncounted);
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
  internal::Random random({kReplacementStream, context_.options.seed, context_.schedule.epoch, failure.position});
  for (int attempt = 0; attempt < kMaxReplacementReads && !stopping_; ++attempt) {
    const uint32_t position = population.selected[random.Below(population.selected.size())];
    if (!population.weights.empty() && population.weights[position] == 0) continue;
    if (replace_with(position, [&] { return index.ReadRecord(position, scratch.record); })) return;
  }
  throw index.Damage(failure.position, failure.cause + ", and no good sample was found to replace it");
}

}  // namespace seekless::reader
