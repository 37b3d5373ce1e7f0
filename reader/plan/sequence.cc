#include "reader/plan/sequence.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "seekless/internal/random.h"

namespace seekless::reader {
namespace {

using internal::Random;

constexpr uint64_t kMinRunsPerWindow = 4;
constexpr uint64_t kSmallPackBytes = 8 * kRunBytes;
constexpr uint64_t kRunsPerSmallPack = 32;
constexpr uint64_t kMinCopiesPerRead = 8;
constexpr uint64_t kWindowRecordsPerCopy = 256;

uint64_t TotalBytes(const Population& population, std::span<const uint32_t> positions) {
  uint64_t bytes = 0;
  for (const uint32_t position : positions) bytes += population.record_bytes[position];
  return bytes;
}

// A random order of the numbers in [begin, end) that draws evenly on both halves, on all quarters, and so on.
std::vector<uint32_t> StratifiedOrder(uint32_t begin, uint32_t end, Random& random) {
  if (end - begin == 1) return {begin};
  const auto middle = static_cast<uint32_t>(begin + (end - begin + random.Below(2)) / 2);
  const std::vector<uint32_t> halves[] = {StratifiedOrder(begin, middle, random), StratifiedOrder(middle, end, random)};
  std::vector<uint32_t> order;
  order.reserve(end - begin);
  for (size_t i = 0; order.size() < end - begin; ++i) {
    const uint64_t first = random.Below(2);
    for (const uint64_t half : {first, 1 - first}) {
      if (i < halves[half].size()) order.push_back(halves[half][i]);
    }
  }
  return order;
}

// One shard's selected records as a circle, cut into equal runs from a random start within the first.
class ShardRuns {
 public:
  ShardRuns(const Population& population, std::span<const uint32_t> records, uint64_t run_bytes, Random& random)
      : records_(records) {
    const uint64_t wanted = (TotalBytes(population, records) + run_bytes * 3 / 4) / run_bytes;
    order_ = StratifiedOrder(0, std::clamp<uint64_t>(wanted, 1, records.size()), random);
    start_ = random.Below(records.size() / count());
  }

  size_t count() const { return order_.size(); }

  void AppendRun(size_t turn, std::vector<Item>& out) const {
    const uint64_t run = order_[turn];
    const uint64_t size = records_.size();
    for (uint64_t i = start_ + run * size / count(); i < start_ + (run + 1) * size / count(); ++i) {
      out.push_back({records_[i < size ? i : i - size], 0});
    }
  }

 private:
  std::span<const uint32_t> records_;
  uint64_t start_ = 0;
  std::vector<uint32_t> order_;
};

// Stepping through the shards by 0.3 to 0.7 of their number alternates between the two halves of the pack, and, being
// coprime to it, between shards that were dealt out to disks in turn.
uint64_t ShardStride(uint64_t shards, Random& random) {
  uint64_t stride = shards * 3 / 10 + 1 + random.Below(shards * 4 / 10 + 1);
  while (std::gcd(stride, shards) != 1) ++stride;
  return stride;
}

// A small pack is cut finer, so that the ranks' shares still change from epoch to epoch.
uint64_t RunBytes(uint64_t total_bytes, uint64_t window_bytes) {
  const uint64_t longest = total_bytes < kSmallPackBytes ? total_bytes / kRunsPerSmallPack : kRunBytes;
  return std::max<uint64_t>(1, std::min(longest, window_bytes / kMinRunsPerWindow));
}

std::vector<Item> ShuffledRuns(const Population& population, uint64_t window_bytes, Random& random) {
  const std::span<const uint32_t> selected = population.selected;
  const uint64_t run_bytes = RunBytes(TotalBytes(population, selected), window_bytes);
  std::vector<ShardRuns> shards;
  auto begin = selected.begin();
  for (const uint32_t shard_end : population.shard_starts.subspan(1)) {
    const auto end = std::lower_bound(begin, selected.end(), shard_end);
    if (begin != end) shards.emplace_back(population, std::span(begin, end), run_bytes, random);
    begin = end;
  }

  std::vector<const ShardRuns*> cycle;
  const uint64_t stride = ShardStride(shards.size(), random);
  const uint64_t first = random.Below(shards.size());
  for (uint64_t i = 0; i < shards.size(); ++i) cycle.push_back(&shards[(first + i * stride) % shards.size()]);

  std::vector<Item> items;
  items.reserve(selected.size());
  for (size_t turn = 0; !cycle.empty(); ++turn) {
    for (const ShardRuns* shard : cycle) shard->AppendRun(turn, items);
    std::erase_if(cycle, [&](const ShardRuns* shard) { return shard->count() == turn + 1; });
  }
  return items;
}

// Systematic resampling: each sample gets its expected number of copies, rounded up or down at random. A sample with
// more than `copies_per_read` would crowd a window, so it is read again for the others, at even distances.
std::vector<Item> DrawByWeight(const std::vector<Item>& items, std::span<const uint32_t> weights, uint64_t samples,
                               uint64_t copies_per_read, Random& random) {
  uint64_t total = 0;
  for (const Item& item : items) total += weights[item.position];
  std::vector<Item> in_place;
  std::vector<std::pair<uint64_t, uint32_t>> moved;  // each copy's place in the epoch, and its position
  // All products fit: weights are below 2^32 and counts below 2^31.
  uint64_t credit = random.Below(total);
  for (const Item& item : items) {
    credit += uint64_t{weights[item.position]} * samples;
    const uint64_t copies = credit / total;
    credit %= total;
    if (copies <= copies_per_read) {
      in_place.insert(in_place.end(), copies, item);
      continue;
    }
    const uint64_t reads = (copies + copies_per_read - 1) / copies_per_read;
    const uint64_t first_place = random.Below(samples / reads);
    for (uint64_t copy = 0; copy < copies; ++copy) {
      moved.emplace_back(first_place + copy % reads * samples / reads, item.position);
    }
  }
  std::sort(moved.begin(), moved.end());

  std::vector<Item> drawn;
  drawn.reserve(samples);
  auto next = in_place.begin();
  for (const auto& [place, position] : moved) {
    for (const auto end = in_place.begin() + place * in_place.size() / samples; next < end;) drawn.push_back(*next++);
    drawn.push_back({position, 0});
  }
  drawn.insert(drawn.end(), next, in_place.end());
  return drawn;
}

// With a window of thousands of images, the copies that one read serves would take longer to stream than its seeks.
uint64_t CopiesPerRead(const Population& population, uint64_t window_bytes) {
  const uint64_t mean_bytes = TotalBytes(population, population.selected) / population.selected.size();
  const uint64_t window_records = std::min<uint64_t>(window_bytes / mean_bytes, population.selected.size());
  return std::max(kMinCopiesPerRead, window_records / kWindowRecordsPerCopy);
}

// Slice number `part` of `repeats`, with each item repeated, at the same total length.
std::vector<Item> RepeatSlice(const std::vector<Item>& items, uint64_t part, uint64_t repeats) {
  std::vector<Item> repeated(items.size());
  const uint64_t first = part * items.size() / repeats;
  for (size_t i = 0; i < items.size(); ++i) repeated[i] = items[first + i / repeats];
  return repeated;
}

}  // namespace

std::vector<Item> EpochSequence(const Population& population, const PlanSettings& settings, uint64_t epoch) {
  std::vector<Item> items;
  if (!settings.shuffle) {
    items.reserve(population.selected.size());
    for (const uint32_t position : population.selected) items.push_back({position, 0});
    return items;
  }
  // With repeats, consecutive epochs take the slices of one sequence, so that together they cover every sample.
  const uint64_t round = epoch / settings.repeats;
  Random run_random({kRunStream, settings.seed, round});
  items = ShuffledRuns(population, settings.window_bytes, run_random);
  if (!population.weights.empty()) {
    Random weight_random({kWeightStream, settings.seed, round});
    items = DrawByWeight(items, population.weights, population.samples,
                         CopiesPerRead(population, settings.window_bytes), weight_random);
  }
  if (settings.repeats > 1) items = RepeatSlice(items, epoch % settings.repeats, settings.repeats);
  if (settings.repeats > 1 || !population.weights.empty()) {
    std::vector<uint32_t> copies(population.record_bytes.size());
    for (Item& item : items) item.repeat = copies[item.position]++;
  }
  return items;
}

}  // namespace seekless::reader
