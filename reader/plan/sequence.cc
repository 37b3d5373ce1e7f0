#include "reader/plan/sequence.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "seekless/internal/random.h"

namespace seekless::reader {
namespace {

using internal::Random;

constexpr uint64_t kMinRunsPerWindow = 4;
constexpr uint64_t kSmallPackBytes = 8 * kRunBytes;
constexpr uint64_t kRunsPerSmallPack = 32;
constexpr uint64_t kMostRunsBetweenTurns = 8;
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

// The runs of some shards, in the order of reading.
struct Runs {
  std::vector<Item> items;
  std::vector<size_t> starts{0};  // in `items`, then its size
};

// The shards take turns. `selected` is a part of the population's, and not empty.
Runs ShuffledRuns(const Population& population, std::span<const uint32_t> selected, uint64_t run_bytes,
                  Random& random) {
  std::vector<ShardRuns> shards;
  for (auto begin = selected.begin(); begin != selected.end();) {
    const uint32_t shard_end = *std::ranges::upper_bound(population.shard_starts, *begin);
    const auto end = std::lower_bound(begin, selected.end(), shard_end);
    shards.emplace_back(population, std::span(begin, end), run_bytes, random);
    begin = end;
  }

  std::vector<const ShardRuns*> cycle;
  const uint64_t stride = ShardStride(shards.size(), random);
  const uint64_t first = random.Below(shards.size());
  for (uint64_t i = 0; i < shards.size(); ++i) cycle.push_back(&shards[(first + i * stride) % shards.size()]);

  Runs runs;
  runs.items.reserve(selected.size());
  for (size_t turn = 0; !cycle.empty(); ++turn) {
    for (const ShardRuns* shard : cycle) {
      shard->AppendRun(turn, runs.items);
      runs.starts.push_back(runs.items.size());
    }
    std::erase_if(cycle, [&](const ShardRuns* shard) { return shard->count() == turn + 1; });
  }
  return runs;
}

// The selected records of each group that has any.
std::vector<std::span<const uint32_t>> GroupsOf(const Population& population) {
  std::vector<std::span<const uint32_t>> groups;
  auto begin = population.selected.begin();
  for (const uint32_t shard : population.group_starts) {
    const auto end = std::lower_bound(begin, population.selected.end(), population.shard_starts[shard]);
    if (begin != end) groups.emplace_back(begin, end);
    begin = end;
  }
  if (begin != population.selected.end()) groups.emplace_back(begin, population.selected.end());
  return groups;
}

// Each group is spread evenly over the epoch, so that every window and every rank gets its share. A small one is cut
// into shorter runs for that, which at most doubles the seeks.
std::vector<Item> ShuffledGroups(const Population& population, uint64_t window_bytes, Random& random) {
  const uint64_t total_bytes = TotalBytes(population, population.selected);
  const uint64_t run_bytes = RunBytes(total_bytes, window_bytes);
  const std::vector<std::span<const uint32_t>> groups = GroupsOf(population);
  if (groups.size() == 1) return ShuffledRuns(population, groups[0], run_bytes, random).items;

  const uint64_t fewest_runs = total_bytes / run_bytes / std::max<uint64_t>(groups.size(), kMostRunsBetweenTurns) + 1;
  std::vector<Runs> runs;
  std::vector<std::tuple<uint64_t, size_t, size_t>> turns;  // when, as a fraction of 2^32; the group; its run
  for (const std::span<const uint32_t> group : groups) {
    const uint64_t own_run_bytes = std::clamp<uint64_t>(TotalBytes(population, group) / fewest_runs, 1, run_bytes);
    const std::vector<size_t>& starts =
        runs.emplace_back(ShuffledRuns(population, group, own_run_bytes, random)).starts;
    const uint64_t phase = random.Below(uint64_t{1} << 32);
    for (size_t run = 0; run + 1 < starts.size(); ++run) {
      const uint64_t place = (uint64_t{starts[run]} << 32) + phase * (starts[run + 1] - starts[run]);
      turns.emplace_back(place / group.size(), runs.size() - 1, run);
    }
  }
  std::sort(turns.begin(), turns.end());
  std::vector<Item> items;
  items.reserve(population.selected.size());
  for (const auto& [when, group, run] : turns) {
    const auto begin = runs[group].items.begin();
    items.insert(items.end(), begin + runs[group].starts[run], begin + runs[group].starts[run + 1]);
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
    if (settings.by_id) std::ranges::sort(items, {}, [&](const Item& item) { return population.ids[item.position]; });
    return items;
  }
  // With repeats, consecutive epochs take the slices of one sequence, so that together they cover every sample.
  const uint64_t round = epoch / settings.repeats;
  Random run_random({kRunStream, settings.seed, round});
  items = ShuffledGroups(population, settings.window_bytes, run_random);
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
