#include "maintain/repair/rewrite.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/shard.h"
#include "maintain/verify/lost.h"
#include "maintain/verify/scan_file.h"
#include "seekless/text.h"

namespace seekless::maintain {
namespace {

using SampleOrigin = PlannedSample::Origin;

// A record to write. Where it may go is in `location`, and where it is now in `origin`.
struct RecordToCopy {
  format::Location location;
  SampleOrigin origin = SampleOrigin::kShard;
  uint64_t origin_offset = 0;
};

std::vector<RecordToCopy> RecordsInOrder(const Inventory& inventory, const Path& shard, const ShardPlan& plan,
                                         const RewriteInputs& inputs) {
  std::vector<RecordToCopy> listed;
  std::vector<RecordToCopy> unlisted;
  if (plan.sound) {
    const format::ShardTail tail = format::ReadShardTail(
        *inventory.volume().Open(shard.filename().native(), system::Caching::kKeep), plan.sound->bytes);
    for (const format::Location& location : tail.table.locations) {
      listed.push_back({location, SampleOrigin::kShard, location.offset});
    }
  }
  for (const PlannedSample& sample : plan.samples) {
    if (sample.origin == SampleOrigin::kNowhere) continue;
    (sample.listed ? listed : unlisted).push_back({sample.location, sample.origin, sample.origin_offset});
  }
  std::sort(listed.begin(), listed.end(),
            [](const auto& a, const auto& b) { return a.location.offset < b.location.offset; });
  if (unlisted.empty()) return listed;

  const auto precedes = [&](const RecordToCopy& a, const RecordToCopy& b) {
    return inputs.order_of(a.location.id) < inputs.order_of(b.location.id);
  };
  std::sort(unlisted.begin(), unlisted.end(), precedes);
  std::vector<RecordToCopy> records;
  auto next = unlisted.begin();
  for (const RecordToCopy& record : listed) {
    while (next != unlisted.end() && precedes(*next, record)) records.push_back(*next++);
    records.push_back(record);
  }
  records.insert(records.end(), next, unlisted.end());
  return records;
}

class RecordCopier {
 public:
  RecordCopier(const Inventory& inventory, Path shard, const RewriteInputs& inputs, format::ShardWriter& writer)
      : inventory_(inventory), shard_path_(std::move(shard)), inputs_(inputs), writer_(writer) {}

  void Copy(const RecordToCopy& record) {
    try {
      const format::Bytes encoded = Read(record);
      writer_.Copy(format::ParseRecordAt(encoded, inventory_.description().lineage, record.location), encoded);
    } catch (const CorruptDataError& error) {
      throw Error(
          fmt::format("{}: sample {} was intact a moment ago, but now {}. The disk may be failing: copy the pack to "
                      "another, and repair it there",
                      Printable(shard_path_.native()), record.location.id, error.what()));
    }
    inputs_.on_written(record.location.bytes);
  }

 private:
  format::Bytes Read(const RecordToCopy& record) {
    const uint64_t offset = record.origin_offset;
    if (record.origin == SampleOrigin::kSpool)
      return buffer_ = system::ReadExactly(*inputs_.spool, offset, record.location.bytes);
    if (!shard_) shard_.emplace(inventory_.volume(), shard_path_.filename().native());
    if (offset < scanned_to_) return buffer_ = system::ReadExactly(*shard_, offset, record.location.bytes);
    scanned_to_ = offset;
    return shard_->View(offset, record.location.bytes);
  }

  const Inventory& inventory_;
  Path shard_path_;
  const RewriteInputs& inputs_;
  format::ShardWriter& writer_;
  std::optional<ScanFile> shard_;
  uint64_t scanned_to_ = 0;
  std::vector<uint8_t> buffer_;
};

}  // namespace

format::ShardSummary RewriteShard(system::FileSystem& fs, const Inventory& inventory, uint32_t number,
                                  const ShardPlan& plan, const RewriteInputs& inputs, const Path& out) {
  const Path shard = inventory.path() / format::ShardName(number);
  const std::vector<RecordToCopy> records = RecordsInOrder(inventory, shard, plan, inputs);
  uint64_t record_bytes = 0;
  for (const RecordToCopy& record : records) {
    record_bytes = std::max(record_bytes, record.location.offset) + record.location.bytes;
  }
  format::ShardWriter writer(fs, out, inventory.description(), number, record_bytes);
  RecordCopier copier(inventory, shard, inputs, writer);

  // A restored record that would push the next kept one from its offset goes to the end instead.
  const auto is_kept = [](const RecordToCopy& record) { return record.origin == SampleOrigin::kShard; };
  std::vector<RecordToCopy> displaced;
  auto next_kept = std::find_if(records.begin(), records.end(), is_kept);
  for (auto record = records.begin(); record != records.end(); ++record) {
    const uint64_t offset = std::max(writer.offset(), record->location.offset);
    if (record == next_kept) {
      next_kept = std::find_if(record + 1, records.end(), is_kept);
    } else if (next_kept != records.end() && offset + record->location.bytes > next_kept->location.offset) {
      displaced.push_back(*record);
      continue;
    }
    writer.SkipTo(offset);
    copier.Copy(*record);
  }
  for (const RecordToCopy& record : displaced) copier.Copy(record);

  for (const format::Hole& hole : plan.rejected) writer.AddHole(hole);
  for (const PlannedSample& sample : plan.samples) {
    if (sample.origin != SampleOrigin::kNowhere) continue;
    writer.AddHole(sample.earlier_hole ? *sample.earlier_hole
                   : sample.listed     ? LostHole(sample.location, sample.path)
                                       : LostHole({.id = sample.location.id}, ""));
  }
  return writer.Finish();
}

}  // namespace seekless::maintain
