#include "maintain/verify/shard_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <unordered_set>

#include "maintain/problem_kind.h"
#include "maintain/verify/damage.h"

namespace seekless::maintain {
namespace {

using Presence = ShardCheck::Presence;

template <typename Sample>
bool IsInRange(const Sample& sample, const format::Description& description) {
  return sample.id < description.id_count && sample.label < std::ssize(description.classes);
}

uint64_t CountPossibleIds(const format::Table& table, const format::Description& description) {
  std::unordered_set<uint32_t> ids;
  for (const format::Location& location : table.locations) {
    if (IsInRange(location, description)) ids.insert(location.id);
  }
  return ids.size();
}

bool FitsDescription(const format::Table& table, const format::Description& description) {
  const auto fits = [&](const auto& sample) { return IsInRange(sample, description); };
  return std::all_of(table.locations.begin(), table.locations.end(), fits) &&
         std::all_of(table.holes.begin(), table.holes.end(), fits);
}

bool ListsSameRecords(const format::Table& a, const format::Table& b) {
  return a.locations == b.locations && a.details == b.details;
}

// A repair adds and drops records, but never changes one.
bool HaveOtherRecordOfOneId(const format::Table& a, const format::Table& b) {
  std::unordered_map<uint32_t, uint64_t> checksums;
  for (const format::Location& location : a.locations) checksums.emplace(location.id, location.checksum);
  return std::any_of(b.locations.begin(), b.locations.end(), [&](const format::Location& location) {
    return checksums.contains(location.id) && checksums.at(location.id) != location.checksum;
  });
}

class ShardChecker {
 public:
  ShardChecker(const system::Volume& volume, std::string name, uint32_t number)
      : volume_(volume), name_(std::move(name)) {
    check_.number = number;
  }

  ShardCheck InPack(const Inventory& inventory, const ScanObserver& observer) {
    const std::optional<format::Manifest>& manifest = inventory.manifest();
    const format::ShardSummary* summary = manifest ? &manifest->shards[check_.number] : nullptr;
    Scan(inventory.description().lineage, observer);
    if (present()) KeepOwnParts(inventory.description());

    // A digest that matches vouches for the tail. Otherwise the index knows best, unless it may predate a repair.
    const bool vouched = summary != nullptr && summary->digest == scan().digest && scan().tail;
    std::optional<format::Table> indexed = inventory.IndexedTable(check_.number);
    const auto agrees_with_tail = [&](const format::Table& table) {
      return ListsSameRecords(table, scan().tail->table) &&
             (manifest->indexed_holes == 0 || table.holes == scan().tail->table.holes);
    };
    if (vouched && inventory.problems().empty() && !(indexed && agrees_with_tail(*indexed))) {
      check_.problems.push_back({NameOf(ProblemKind::kIndex), manifest->IndexName(), "it contradicts " + name_});
    }
    const bool trust_index =
        indexed && !vouched &&
        (inventory.index_is_current() || !scan().tail || HaveOtherRecordOfOneId(*indexed, scan().tail->table));
    if (trust_index) check_.expected = std::move(indexed);
    Judge(summary != nullptr ? summary->bytes : scan().tail_end);
    if (!check_.expected) check_.intact = CountPossibleIds(scan().found, inventory.description());
    if (check_.problems.empty() && summary != nullptr && summary->digest != scan().digest) {
      Report("its checksum is not the one in the manifest");
    }
    return std::move(check_);
  }

  ShardCheck Alone(const ScanObserver& observer) {
    Scan(std::nullopt, observer);
    if (scan().head) {
      check_.number = scan().head->number;
      KeepOwnParts(format::Description(scan().head->description));
    }
    Judge(scan().tail_end);
    if (!check_.expected) check_.intact = scan().found.locations.size();
    return std::move(check_);
  }

 private:
  ShardScan& scan() { return check_.scan; }
  bool present() const { return check_.presence == Presence::kPresent; }
  void Report(std::string cause) { check_.problems.push_back({NameOf(ProblemKind::kShard), name_, std::move(cause)}); }

  void Scan(std::optional<format::Digest> lineage, const ScanObserver& observer) {
    try {
      ScanFile file(volume_, name_, observer.on_read);
      scan() = ScanShard(file, lineage, observer.on_record);
    } catch (const IoError& error) {
      const bool missing = error.code() == ENOENT && volume_.KindOf(name_) != system::EntryKind::kBrokenLink;
      check_.presence = missing ? Presence::kMissing : Presence::kInaccessible;
      Report(missing ? "it is missing" : error.what());
    }
  }

  // Forgets a head or a tail that is not this shard's, and everything if the whole file is not.
  void KeepOwnParts(const format::Description& description) {
    std::optional<format::ShardHead>& head = scan().head;
    std::optional<format::ShardTail>& tail = scan().tail;
    std::optional<ShardIdentity> other;
    const auto is_own = [&](const format::Digest& lineage, uint32_t number) {
      const bool own = lineage == description.lineage && number == check_.number;
      if (!own) other = {lineage, number};
      return own;
    };
    if (tail && !(is_own(tail->lineage, tail->number) && FitsDescription(tail->table, description))) {
      tail.reset();
      scan().tail_end = 0;
      scan().tail_damage = "it does not fit this shard";
    }
    if (head &&
        !(is_own(head->description.lineage, head->number) && head->description == description.OfShard(check_.number))) {
      head.reset();
      scan().head_damage = "it does not fit this shard";
    }
    if (head || tail || !other) return;
    const bool foreign = other->lineage != description.lineage;
    if (foreign && !scan().found.locations.empty()) return;
    check_.presence = Presence::kOtherShard;
    Report(foreign ? "it belongs to another pack"
                   : "it is in the wrong place: it is " + format::ShardName(other->number));
    scan().found = {};
  }

  // `expected_bytes` is 0 where it is unknown.
  void Judge(uint64_t expected_bytes) {
    if (!check_.expected && scan().tail) check_.expected = scan().tail->table;
    if (present()) JudgeFrame(expected_bytes);
    if (check_.expected) {
      JudgeRecords(*check_.expected);
    } else {
      Report("no index or table says which samples it should hold, so those that are damaged cannot be named");
    }
    if (check_.problems.empty()) JudgeRest();
  }

  void JudgeFrame(uint64_t expected_bytes) {
    if (expected_bytes != 0 && scan().bytes != expected_bytes)
      Report(DescribeWrongLength(scan().bytes, expected_bytes));
    if (!scan().unreadable.empty()) Report(DescribeUnreadable(scan().unreadable));
    if (!scan().head) Report("its header is damaged: " + scan().head_damage);
    if (!scan().tail && scan().bytes >= expected_bytes) Report("its table is damaged: " + scan().tail_damage);
  }

  void JudgeRecords(const format::Table& expected) {
    const format::Table& found = scan().found;
    if (ListsSameRecords(expected, found)) {
      check_.intact = found.locations.size();
      return;
    }
    std::unordered_map<uint64_t, size_t> by_offset;
    for (size_t i = 0; i < found.locations.size(); ++i) by_offset[found.locations[i].offset] = i;
    for (size_t i = 0; i < expected.locations.size(); ++i) {
      const format::Location& location = expected.locations[i];
      const auto there = by_offset.find(location.offset);
      const bool holds_record = there != by_offset.end();
      if (holds_record && found.locations[there->second] == location &&
          found.details[there->second] == expected.details[i]) {
        ++check_.intact;
        continue;
      }
      const char* cause = holds_record ? "another record stands in its place" : WhyAbsent(location);
      check_.problems.push_back({NameOf(ProblemKind::kSample), name_, cause, location.id, expected.details[i].path});
    }
  }

  const char* WhyAbsent(const format::Location& location) {
    if (check_.presence == Presence::kInaccessible) return "its shard cannot be read";
    if (!present()) return "its shard is missing";
    const uint64_t end = location.offset + location.bytes;
    if (end > scan().bytes) return "its record is cut off";
    const bool on_bad_sector =
        std::any_of(scan().unreadable.begin(), scan().unreadable.end(),
                    [&](const ByteRange& bad) { return bad.begin < end && location.offset < bad.end; });
    return on_bad_sector ? "the disk cannot read its record" : "its record is damaged";
  }

  // What lies between the records must be zeros, and the shard's own table must agree with the index.
  void JudgeRest() {
    const format::ShardTail& tail = scan().tail.value();
    std::vector<ByteRange> stray;
    for (const ByteRange& gap : scan().gaps) {
      if (gap.begin < tail.table_offset) stray.push_back({gap.begin, std::min(gap.end, tail.table_offset)});
    }
    if (!stray.empty()) Report("unused space is damaged, in " + DescribeRanges(stray));
    if (!ListsSameRecords(tail.table, scan().found) || !ListsSameRecords(tail.table, *check_.expected)) {
      Report("it holds other records than are listed");
    }
  }

  const system::Volume& volume_;
  std::string name_;
  ShardCheck check_;
};

}  // namespace

ShardCheck CheckShard(const Inventory& inventory, uint32_t number, const ScanObserver& observer) {
  return ShardChecker(inventory.volume(), format::ShardName(number), number).InPack(inventory, observer);
}

ShardCheck CheckLoneShard(const system::Volume& volume, const std::string& name, const ScanObserver& observer) {
  return ShardChecker(volume, name, 0).Alone(observer);
}

}  // namespace seekless::maintain
