#include "seekless/reader.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <tuple>
#include <utility>

#include "reader/meter.h"
#include "reader/options.h"
#include "reader/plan/batching.h"
#include "reader/plan/buckets.h"
#include "reader/plan/cursor.h"
#include "reader/plan/given_order.h"
#include "reader/plan/state.h"
#include "reader/stream.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless {
namespace {

constexpr int kMaxDamageWarnings = 10;  // in one epoch

ReaderOptions Checked(ReaderOptions options) {
  reader::CheckOptions(options);
  if (!options.on_warning) {
    options.on_warning = [](const std::string& text) { std::fprintf(stderr, "seekless: warning: %s\n", text.c_str()); };
  }
  return options;
}

}  // namespace

class Reader::Impl {
 public:
  Impl(Pack pack, ReaderOptions given)
      : options(Checked(std::move(given))),
        settings{options.shuffle,      options.drop_last, options.seed,
                 options.window_bytes, options.repeats,   options.by_id && !options.shuffle && options.buckets.empty()},
        selection(std::make_shared<reader::Selection>(std::move(pack), options)),
        output(std::make_unique<reader::Output>(*selection, options, options.transform)) {
    options.indices.reset();  // the selection has made its own, smaller form of these
    options.weights.reset();
    CheckEven(WholeEpoch(options.placement), "");
    if (options.shuffle && selection->index().manifest().description.packing.keep_order) {
      options.on_warning(Printable(selection->pack().path().native()) +
                         " was packed with --keep-order, so shuffling mixes it poorly. To train on it, pack it again "
                         "without that option");
    }
  }

  ~Impl() { Stop(); }

  // How the last stretch divides what the earlier ones have left. With buckets, its "samples" are whole batches.
  reader::Batching BatchingOf(uint64_t epoch, std::span<const reader::Stretch> stretches) const {
    const reader::Stretch& last = stretches.back();
    if (!options.buckets.empty()) {
      return {reader::CountBucketBatches(selection->population(), settings, epoch, stretches).back(), last.world_size};
    }
    uint64_t samples = selection->positions().size();
    for (const reader::Stretch& stretch : stretches.first(stretches.size() - 1)) {
      samples =
          reader::Batching{samples, stretch.world_size, stretch.batch_size, options.drop_last}.Remaining(stretch.steps);
    }
    return {samples, last.world_size, last.batch_size, options.drop_last};
  }

  reader::Batching WholeEpoch(const Placement& placement) const {
    const reader::Stretch whole{static_cast<uint64_t>(placement.world_size), options.batch_size};
    return BatchingOf(0, {&whole, 1});
  }

  // Ranks with different batch counts would hang a training job.
  void CheckEven(const reader::Batching& batching, std::string_view more_advice) const {
    if (!options.shuffle || batching.IsEven()) return;
    throw UsageError(fmt::format(
        "{} samples cannot give {} ranks the same number of batches of at most {}{}. Use a larger batch size, fewer "
        "ranks, or {}{}",
        batching.samples, batching.world_size, options.batch_size,
        options.buckets.empty() ? "" : ", each of one bucket", internal::Setting("drop_last", true), more_advice));
  }

  reader::Progress Upcoming() const {
    return cursor.Upcoming().ContinuedAs(options.placement.world_size, options.batch_size);
  }

  reader::Plan PlanFrom(const reader::Progress& progress) const {
    if (progress.ended) return {};
    CheckEven(BatchingOf(progress.epoch, progress.stretches),
              ". They are the rest of the restored epoch: set_epoch with the next epoch skips them");
    return reader::PlanEpoch(selection->population(), settings, progress.epoch, progress.stretches,
                             options.placement.rank);
  }

  void Start() {
    reader::Progress progress = Upcoming();
    meter = reader::Meter();
    damage_warnings_ = 0;
    goes_on_after_errors_ = false;
    std::unique_ptr<reader::Stream> stream = std::exchange(Running(), nullptr);
    if (stream && stream->LeadsTo(progress.epoch) && progress.Steps() == 0 && !progress.ended) {
      stream->Advance();
    } else if (settings.by_id) {
      stream.reset();
      stream = StreamInOrder(PlanFrom(progress), progress.epoch, false, options.placement.local_ranks > 1);
    } else {
      stream.reset();
      const reader::Stretch whole{progress.stretches.back().world_size, options.batch_size, 0};
      stream = std::make_unique<reader::Stream>(
          selection, *output, options, reader::AccessForPlan(*selection, options), PlanFrom(progress), progress.epoch,
          [selection = selection, settings = settings, whole, rank = options.placement.rank](uint64_t epoch) {
            return reader::PlanEpoch(selection->population(), settings, epoch, {&whole, 1}, rank);
          });
    }
    Begin(std::move(stream), std::move(progress));
  }

  void Start(const internal::GivenOrder& order) {
    Stop();
    options.seed = order.seed;
    goes_on_after_errors_ = true;
    Begin(StreamInOrder(reader::PlanOf(selection->index(), order), 0, order.is_arranged, order.is_shared), Upcoming());
  }

  bool Wait(std::chrono::milliseconds timeout) {
    reader::DecodePool& pool = Pool();
    if (pool.done()) return true;
    const auto start = reader::Meter::Clock::now();
    const bool ready = pool.Wait(timeout);
    meter.CountWait(reader::Meter::Clock::now() - start);
    return ready;
  }

  std::optional<Batch> Next() {
    while (!Wait(std::chrono::hours(1))) {
    }
    reader::DecodePool& pool = Pool();
    if (pool.done()) {
      cursor.End();
      return std::nullopt;
    }
    std::exception_ptr error;
    try {
      reader::DecodedBatch decoded = pool.Take();
      error = decoded.error;
      if (error) std::rethrow_exception(error);
      for (const reader::Failure& failure : decoded.replaced) WarnOfReplacement(failure);
      WarnIfRangesAreIgnored(stream_->counters());
      meter.CountBatch(decoded.batch.size(), decoded.replaced.size(), pool.times(), stream_->counters());
      cursor.CountBatch();
      return std::move(decoded.batch);
    } catch (...) {
      if (!error || !goes_on_after_errors_) Stop();
      throw;
    }
  }

  void Stop() { Running().reset(); }

  ReaderOptions options;
  const reader::PlanSettings settings;
  const std::shared_ptr<const reader::Selection> selection;
  std::unique_ptr<const reader::Output> output;
  reader::Cursor cursor;
  reader::Meter meter;
  int threads = 0;  // of the last Start

 private:
  std::unique_ptr<reader::Stream> StreamInOrder(reader::Plan plan, uint64_t epoch, bool is_arranged, bool is_shared) {
    reader::Access access = reader::AccessForOrder(*selection, options, is_arranged, is_shared, plan);
    // Where the cache cannot hold everything, a record might be gone by the time that the caller reads it.
    access.leaves_cached =
        goes_on_after_errors_ && options.whole_records && access.cached_end == selection->index().size();
    meter = reader::Meter(access.reading);
    return std::make_unique<reader::Stream>(selection, *output, options, access, std::move(plan), epoch, nullptr);
  }

  void Begin(std::unique_ptr<reader::Stream> stream, reader::Progress progress) {
    threads = stream->threads();
    stream_ = std::move(stream);
    stream_process_ = getpid();
    cursor.Start(std::move(progress));
  }

  std::unique_ptr<reader::Stream>& Running() {
    // A forked child has neither the stream's threads nor its buffers, so it can only forget it.
    if (stream_process_ != getpid()) std::ignore = stream_.release();
    return stream_;
  }

  reader::DecodePool& Pool() {
    if (!Running())
      throw UsageError("no epoch is in progress: it was not started, or was abandoned, or failed. Start another");
    return stream_->pool();
  }

  void WarnOfReplacement(const reader::Failure& failure) {
    if (damage_warnings_ == kMaxDamageWarnings) return;
    const bool last = ++damage_warnings_ == kMaxDamageWarnings;
    options.on_warning(fmt::format("{}. A good sample took its place{}",
                                   selection->index().Damage(failure.position, failure.cause).what(),
                                   last ? ". Further damage in this epoch is only counted, in the stats" : ""));
  }

  void WarnIfRangesAreIgnored(const reader::ReadCounters& counters) {
    if (counters.unwanted_bytes <= counters.network_bytes || std::exchange(has_warned_of_ranges_, true)) return;
    options.on_warning(fmt::format(
        "the server of {} ignores Range, so each read fetches its shard from the start, which is very slow. Use a "
        "server such as nginx, or download the pack",
        Printable(selection->pack().path().native())));
  }

  std::unique_ptr<reader::Stream> stream_;
  pid_t stream_process_ = 0;
  int damage_warnings_ = 0;
  bool has_warned_of_ranges_ = false;
  bool goes_on_after_errors_ = false;  // see GivenOrder
};

Reader::Reader(Pack pack, ReaderOptions options) : impl_(std::make_unique<Impl>(std::move(pack), std::move(options))) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

void Reader::Start() { impl_->Start(); }
void Reader::Start(const internal::GivenOrder& order) { impl_->Start(order); }
std::optional<Batch> Reader::Next() { return impl_->Next(); }
bool Reader::Wait(std::chrono::milliseconds timeout) { return impl_->Wait(timeout); }
void Reader::Stop() { impl_->Stop(); }

size_t Reader::size() const {
  const Placement& placement = impl_->options.placement;
  return impl_->WholeEpoch(placement).Count(placement.rank);
}

std::vector<int64_t> Reader::Order() const {
  const reader::Plan plan = impl_->PlanFrom(impl_->Upcoming());
  const std::span<const uint32_t> ids = impl_->selection->index().ids();
  std::vector<int64_t> order;
  order.reserve(plan.deliveries.size());
  for (const reader::Delivery& delivery : plan.deliveries) order.push_back(ids[plan.reads[delivery.read]]);
  return order;
}

uint64_t Reader::epoch() const { return impl_->cursor.current().epoch; }
uint64_t Reader::step() const { return impl_->cursor.current().Steps(); }
uint64_t Reader::next_epoch() const { return impl_->cursor.Upcoming().epoch; }
void Reader::SetEpoch(uint64_t epoch) { impl_->cursor.SetEpoch(epoch); }

std::string Reader::SaveState(std::optional<uint64_t> batches_consumed) const {
  const reader::Progress& progress = impl_->cursor.current();
  return EncodeState(*impl_->selection, impl_->settings, progress.RewoundTo(batches_consumed.value_or(step())));
}

void Reader::LoadState(std::string_view state) {
  reader::Progress progress = ParseState(state, *impl_->selection, impl_->settings);
  Stop();
  impl_->cursor.Restore(std::move(progress));
}

void Reader::SetPlacement(const Placement& placement) {
  reader::CheckPlacement(placement);
  impl_->CheckEven(impl_->WholeEpoch(placement), "");
  Stop();
  impl_->options.placement = placement;
}

void Reader::SetTransform(const std::vector<Transform>& transform) {
  auto output = std::make_unique<reader::Output>(*impl_->selection, impl_->options, transform);
  Stop();
  impl_->output = std::move(output);
}

std::string Reader::PlanSignature() const {
  const reader::Stretch sizes{static_cast<uint64_t>(impl_->options.placement.world_size), impl_->options.batch_size, 1};
  return EncodeState(*impl_->selection, impl_->settings, {0, {sizes}});
}

std::vector<int64_t> Reader::SelectedIds() const {
  std::vector<int64_t> ids;
  for (const uint32_t position : impl_->selection->positions())
    ids.push_back(impl_->selection->index().ids()[position]);
  return ids;
}

std::vector<int64_t> Reader::SelectedLabels() const {
  std::vector<int64_t> labels;
  for (const uint32_t position : impl_->selection->positions()) labels.push_back(impl_->selection->Label(position));
  return labels;
}

const std::vector<std::string>& Reader::classes() const { return impl_->selection->classes(); }

DataType Reader::dtype() const { return impl_->output->dtype(); }

bool Reader::has_views() const { return impl_->output->pipeline && impl_->output->pipeline->has_views(); }

std::span<const Normalization> Reader::deferred_normalization() const {
  if (!impl_->output->pipeline) return {};
  return impl_->output->pipeline->deferred();
}

ReaderStats Reader::Stats() const {
  return impl_->meter.Stats(impl_->threads > 0 ? impl_->threads : reader::ThreadCount(impl_->options));
}

}  // namespace seekless
