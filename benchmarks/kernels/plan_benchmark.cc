// Opening and planning at ImageNet's scale and ten times that, and how well the plan mixes.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "format/commit.h"
#include "format/shard.h"
#include "reader/io/schedule.h"
#include "reader/plan/selection.h"
#include "seekless/internal/random.h"

namespace seekless {
namespace {

constexpr uint32_t kImageNetSamples = 1'281'167;
constexpr uint32_t kImageNetClasses = 1000;
constexpr uint32_t kImageNetRecordBytes = 110'000;
constexpr uint32_t kRecordsPerShard = (1 << 30) / kImageNetRecordBytes;
constexpr uint32_t kPlanBatchSize = 256;

std::vector<uint32_t> Permutation(uint32_t count, uint64_t seed) {
  std::vector<uint32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  internal::Random random({seed});
  for (uint32_t i = count; i > 1; --i) std::swap(values[i - 1], values[random.Below(i)]);
  return values;
}

// A pack of one-byte files, in as many shards as real images would fill.
class TinyRecordPack {
 public:
  explicit TinyRecordPack(uint32_t samples) {
    system::FileSystem& fs = system::FileSystem::Default();
    fs.CreateDirectory(path);
    const format::Description description{
        {}, (samples - 1) / kRecordsPerShard + 1, samples, std::vector<std::string>(kImageNetClasses, "class")};
    const std::vector<uint32_t> ids = Permutation(samples, 0);
    format::PackCommit commit(description);
    for (uint32_t shard = 0; shard < description.shard_count; ++shard) {
      format::ShardWriter writer(fs, path / format::ShardName(shard), description, shard, 0);
      for (uint32_t i = shard * kRecordsPerShard; i < std::min(samples, (shard + 1) * kRecordsPerShard); ++i) {
        const std::string name = fmt::format("{}.jpg", ids[i]);
        writer.Append({.id = ids[i],
                       .label = static_cast<int32_t>(ids[i] % kImageNetClasses),
                       .path = name,
                       .size = {1, 1},
                       .data = format::AsBytes("x"),
                       .file_bytes = 1});
      }
      const format::ShardSummary summary = writer.Finish();
      commit.AddShard(summary, writer.table());
    }
    commit.Write(fs, path);
  }
  ~TinyRecordPack() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const Path path = std::filesystem::temp_directory_path() / fmt::format("seekless-tiny-{}", getpid());
};

double HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void OpenPack(benchmark::State& state) {
  const TinyRecordPack files(state.range(0));
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(Pack(files.path).size());
  const double before = HeapBytes();
  const Pack pack(files.path);
  pack.Contains(0);  // builds the map of ids too
  state.counters["bytes_per_sample"] = (HeapBytes() - before) / static_cast<double>(pack.size());
}

void PlanAnEpoch(benchmark::State& state) {
  const TinyRecordPack files(state.range(0));
  const reader::Selection selection(Pack(files.path), {});
  const reader::Stretch stretch{1, kPlanBatchSize};
  uint64_t epoch = 0;
  for ([[maybe_unused]] auto _ : state) {
    reader::Plan plan = reader::PlanEpoch(selection.population(), {.shuffle = true, .window_bytes = 1 << 30}, ++epoch,
                                          {&stretch, 1}, 0);
    benchmark::DoNotOptimize(reader::Schedule(selection.index(), std::move(plan), epoch).bytes);
  }
}

BENCHMARK(OpenPack)->Arg(kImageNetSamples)->Arg(10 * kImageNetSamples)->Iterations(5)->Unit(benchmark::kMillisecond);
BENCHMARK(PlanAnEpoch)->Arg(kImageNetSamples)->Arg(10 * kImageNetSamples)->Iterations(5)->Unit(benchmark::kMillisecond);

// An epoch's positions in the order of delivery, for a pack with ImageNet's sizes.
std::vector<uint32_t> ImageNetOrder(uint64_t window_bytes, uint64_t epoch) {
  const std::vector<uint32_t> record_bytes(kImageNetSamples, kImageNetRecordBytes);
  std::vector<uint32_t> shard_starts;
  for (uint32_t start = 0; start < kImageNetSamples; start += kRecordsPerShard) shard_starts.push_back(start);
  shard_starts.push_back(kImageNetSamples);
  std::vector<uint32_t> order(kImageNetSamples);
  std::iota(order.begin(), order.end(), 0);
  const reader::Stretch stretch{1, kPlanBatchSize};
  const reader::Plan plan = reader::PlanEpoch({record_bytes, shard_starts, order},
                                              {.shuffle = true, .window_bytes = window_bytes}, epoch, {&stretch, 1}, 0);
  for (size_t i = 0; i < order.size(); ++i) order[i] = plan.reads[plan.deliveries[i].read];
  return order;
}

// The argument is the window in MiB. 0 stands for a true permutation.
void Mixing(benchmark::State& state) {
  const uint64_t window_bytes = state.range(0) << 20;
  const auto order_of = [&](uint64_t epoch) {
    return window_bytes == 0 ? Permutation(kImageNetSamples, epoch) : ImageNetOrder(window_bytes, epoch);
  };
  const std::vector<uint32_t> ids = Permutation(kImageNetSamples, 0);
  constexpr uint32_t kBatches = kImageNetSamples / kPlanBatchSize;
  double classes = 0;
  double pairs_again = 0;
  uint64_t epoch = 0;
  for ([[maybe_unused]] auto _ : state) {
    const std::vector<uint32_t> order = order_of(++epoch);
    const std::vector<uint32_t> next = order_of(epoch + 1);
    std::vector<uint32_t> next_batch(next.size());
    for (size_t i = 0; i < next.size(); ++i) next_batch[next[i]] = i / kPlanBatchSize;
    for (uint32_t batch = 0; batch < kBatches; ++batch) {
      std::set<uint64_t> labels;
      std::multiset<uint32_t> destinations;
      for (const uint32_t position : std::span(order).subspan(size_t{batch} * kPlanBatchSize, kPlanBatchSize)) {
        labels.insert(uint64_t{ids[position]} * kImageNetClasses / kImageNetSamples);
        pairs_again += static_cast<double>(destinations.count(next_batch[position]));
        destinations.insert(next_batch[position]);
      }
      classes += static_cast<double>(labels.size());
    }
  }
  const auto batches = static_cast<double>(epoch * kBatches);
  state.counters["classes_per_batch"] = classes / batches;
  state.counters["mates_again_percent"] = 100 * pairs_again / batches / (kPlanBatchSize * (kPlanBatchSize - 1) / 2.0);
}

BENCHMARK(Mixing)->Arg(32)->Arg(128)->Arg(256)->Arg(1024)->Arg(4096)->Arg(0)->Iterations(3)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace seekless
