#include "reader/plan/read_order.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "reader/plan/sequence.h"

namespace seekless::reader {
namespace {

constexpr uint64_t kLongestRunBytes = 2 * kRunBytes;
constexpr uint64_t kLongestCountedGap = 1 << 20;

std::vector<uint32_t> DeliveredPositions(const Plan& plan) {
  std::vector<uint32_t> positions;
  positions.reserve(plan.deliveries.size());
  for (const Delivery& delivery : plan.deliveries) positions.push_back(plan.reads[delivery.read]);
  return positions;
}

// The numbers of the deliveries in [begin, end), each below its position, sorted.
std::vector<uint64_t> ByPosition(const std::vector<uint32_t>& positions, size_t begin, size_t end) {
  std::vector<uint64_t> keys;
  keys.reserve(end - begin);
  for (size_t i = begin; i < end; ++i) keys.push_back(uint64_t{positions[i]} << 32 | i);
  std::sort(keys.begin(), keys.end());
  return keys;
}

// Time is counted in the bytes of the distinct records that have been delivered.
class RunFinder {
 public:
  RunFinder(const format::Index& index, Plan& plan) : index_(index), plan_(plan) {
    const std::vector<uint32_t> positions = DeliveredPositions(plan);
    record_of_.resize(positions.size());
    for (const uint64_t key : ByPosition(positions, 0, positions.size())) {
      const auto position = static_cast<uint32_t>(key >> 32);
      const auto place = static_cast<uint32_t>(by_record_.size());
      if (records_.empty() || records_.back().position != position) records_.push_back({position, place, place});
      ++records_.back().end;
      by_record_.push_back(static_cast<uint32_t>(key));
      record_of_[by_record_.back()] = records_.size() - 1;
    }
    uint64_t now = 0;
    for (size_t i = 0; i < positions.size(); ++i) {
      times_.push_back(now);
      if (by_record_[records_[record_of_[i]].next] == i) now += index.record_bytes()[positions[i]];
    }
  }

  // Two neighbours in a run are delivered at random within one window. Nine in ten such pairs are within 0.68 of it.
  uint64_t MeasuredWindow() const {
    std::vector<uint64_t> distances;
    for (size_t i = 1; i < records_.size(); ++i) {
      distances.push_back(std::max(Due(i - 1), Due(i)) - std::min(Due(i - 1), Due(i)));
    }
    if (distances.empty()) return 0;
    const auto nine_in_ten = distances.begin() + static_cast<ptrdiff_t>(distances.size() * 9 / 10);
    std::nth_element(distances.begin(), nine_in_ten, distances.end());
    return *nine_in_ten * 3 / 2;
  }

  RunsFound Find(uint64_t horizon) {
    plan_.reads.clear();
    for (uint32_t delivery = 0; delivery < record_of_.size(); ++delivery) {
      const Record& record = records_[record_of_[delivery]];
      if (record.next < record.end && by_record_[record.next] == delivery) ReadAround(delivery, horizon);
    }
    // Memory is freed in the order of reading, so a run holds all later ones that begin before its last delivery.
    for (const Run& run : runs_) {
      const auto end = std::ranges::upper_bound(runs_, run.last_delivery, {}, &Run::first_delivery);
      found_.held_bytes = std::max(found_.held_bytes, (end == runs_.end() ? bytes_ : end->start) - run.start);
    }
    return found_;
  }

 private:
  struct Record {
    uint32_t position;
    uint32_t next;  // the range in by_record_ of its deliveries that have no read yet
    uint32_t end;
  };

  struct Run {
    uint32_t first_delivery;
    uint32_t last_delivery;
    uint64_t start;  // the bytes of the runs before it
  };

  uint64_t Due(size_t record) const {
    return records_[record].next < records_[record].end ? times_[by_record_[records_[record].next]] : UINT64_MAX;
  }

  // What it adds to a run's length on the disk, with the gap before it.
  uint64_t Length(size_t record) const {
    const format::Location at = index_.location(records_[record].position);
    if (record == 0) return at.bytes;
    const format::Location before = index_.location(records_[record - 1].position);
    return at.bytes + std::min(at.offset - (before.offset + before.bytes), kLongestCountedGap);
  }

  void ReadAround(uint32_t delivery, uint64_t horizon) {
    const uint64_t deadline = times_[delivery] + horizon;
    size_t begin = record_of_[delivery];
    size_t end = begin + 1;
    for (uint64_t length = 0, before = UINT64_MAX; length != before && length < kLongestRunBytes;) {
      before = length;
      if (begin > 0 && Due(begin - 1) <= deadline) length += Length(--begin);
      if (end < records_.size() && Due(end) <= deadline) length += Length(end++);
    }
    found_.jumps += begin != std::exchange(previous_end_, end);
    Run& run = runs_.emplace_back(Run{delivery, delivery, bytes_});
    for (size_t i = begin; i < end; ++i) {
      for (; Due(i) <= deadline; ++records_[i].next) {
        const uint32_t served = by_record_[records_[i].next];
        plan_.deliveries[served].read = plan_.reads.size();
        run.last_delivery = std::max(run.last_delivery, served);
      }
      plan_.reads.push_back(records_[i].position);
      bytes_ += index_.record_bytes()[records_[i].position];
    }
  }

  const format::Index& index_;
  Plan& plan_;
  std::vector<Record> records_;      // by position
  std::vector<uint32_t> by_record_;  // the deliveries
  std::vector<uint32_t> record_of_;  // by delivery
  std::vector<uint64_t> times_;      // by delivery
  std::vector<Run> runs_;
  size_t previous_end_ = 0;
  uint64_t bytes_ = 0;
  RunsFound found_;
};

}  // namespace

RunsFound ReadInRuns(const format::Index& index, uint64_t least_window_bytes, Plan& plan) {
  RunFinder finder(index, plan);
  // A run is delivered over a window and its own length, which is at most three eighths of one.
  return finder.Find(std::max(finder.MeasuredWindow(), least_window_bytes) / 2 * 3);
}

void ReadSorted(const format::Index& index, uint64_t group_bytes, Plan& plan) {
  const std::vector<uint32_t> positions = DeliveredPositions(plan);
  plan.reads.clear();
  for (size_t begin = 0, end = 0; begin < positions.size(); begin = end) {
    for (uint64_t bytes = 0; end < positions.size() && bytes < group_bytes; ++end) {
      bytes += index.record_bytes()[positions[end]];
    }
    const size_t earlier_reads = plan.reads.size();
    for (const uint64_t key : ByPosition(positions, begin, end)) {
      const auto position = static_cast<uint32_t>(key >> 32);
      if (plan.reads.size() == earlier_reads || plan.reads.back() != position) plan.reads.push_back(position);
      plan.deliveries[static_cast<uint32_t>(key)].read = plan.reads.size() - 1;
    }
  }
}

}  // namespace seekless::reader
