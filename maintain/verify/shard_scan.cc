#include "maintain/verify/shard_scan.h"

#include <algorithm>

#include "format/framing.h"

namespace seekless::maintain {
namespace {

class ShardScanner {
 public:
  ShardScanner(ScanFile& file, const RecordVisitor& visit) : file_(file), visit_(visit) {}

  ShardScan Run(std::optional<format::Digest> lineage) {
    scan_.bytes = file_.Size();
    try {
      scan_.head = format::ReadShardHead(file_);
    } catch (const CorruptDataError& error) {
      scan_.head_damage = error.what();
    }
    if (!lineage && scan_.head) lineage = scan_.head->description.lineage;
    if (!lineage && TryTail(scan_.bytes)) lineage = scan_.tail->lineage;
    lineage_ = lineage.value_or(format::Digest{});

    // A head of another pack says nothing about where our records start.
    uint64_t offset = scan_.head && scan_.head->description.lineage == lineage_ ? scan_.head->records_offset : 0;
    while (offset < scan_.bytes) {
      const std::optional<uint32_t> bytes = PeekAt(offset);
      offset = bytes ? TakeRecord(offset, *bytes) : SkipGap(offset);
    }
    scan_.digest = file_.Finish();
    scan_.unreadable = file_.unreadable();
    shard_ends_.push_back(scan_.bytes);
    for (const uint64_t end : shard_ends_) {
      if (scan_.tail || TryTail(end)) break;
    }
    return std::move(scan_);
  }

 private:
  std::optional<uint32_t> PeekAt(uint64_t offset) {
    const std::optional<uint32_t> bytes = format::PeekRecord(file_.View(offset, format::kRecordHeaderBytes), lineage_);
    return bytes && *bytes <= scan_.bytes - offset ? bytes : std::nullopt;
  }

  uint64_t TakeRecord(uint64_t offset, uint32_t bytes) {
    const format::Bytes encoded = file_.View(offset, bytes);
    format::Record record;
    try {
      record = format::ParseRecord(encoded, lineage_);
    } catch (const CorruptDataError&) {
      // Where bytes were removed from it, the next record starts within its length. Forged headers that overlap could
      // make that search quadratic, hence the budget.
      damaged_bytes_ += bytes;
      if (damaged_bytes_ <= 2 * scan_.bytes) return SkipGap(offset);
      scan_.gaps.push_back({offset, offset + bytes});
      return offset + bytes;
    }
    scan_.found.Add(record, encoded, offset);
    if (visit_) visit_(record);
    return offset + bytes;
  }

  // Returns the offset of the next intact record header, or the end of the file.
  uint64_t SkipGap(uint64_t offset) {
    constexpr size_t kSearchBytes = 64 << 10;
    std::optional<uint64_t> first_set;
    do {
      const std::string_view text = format::AsText(file_.View(offset, kSearchBytes));
      if (text.starts_with(format::kShardEndMagic)) NoteShardEnd(offset + format::kStampBytes);
      // Both magics begin alike. One that the end of the view cuts is found in the next view.
      const size_t searched = text.size() < kSearchBytes ? text.size() : kSearchBytes - format::kRecordMagic.size();
      const size_t step = std::min(text.find(format::kRecordMagic.substr(0, 3), 1), searched);
      if (!first_set) {
        const size_t zeros = text.substr(0, step).find_first_not_of('\0');
        if (zeros != std::string_view::npos) first_set = offset + zeros;
      }
      offset += step;
    } while (offset < scan_.bytes && !PeekAt(offset));
    if (first_set) scan_.gaps.push_back({*first_set, offset});
    return offset;
  }

  // Where bytes were appended to a shard, its closing stamp is not at the end of the file.
  void NoteShardEnd(uint64_t end) {
    constexpr size_t kMaxCandidates = 4;
    if (end % system::kAlignment == 0 && end < scan_.bytes && shard_ends_.size() < kMaxCandidates)
      shard_ends_.push_back(end);
  }

  bool TryTail(uint64_t end) {
    try {
      scan_.tail = format::ReadShardTail(file_, end);
      scan_.tail_end = end;
    } catch (const CorruptDataError& error) {
      scan_.tail_damage = error.what();
    }
    return scan_.tail.has_value();
  }

  ScanFile& file_;
  const RecordVisitor& visit_;
  format::Digest lineage_;
  uint64_t damaged_bytes_ = 0;
  std::vector<uint64_t> shard_ends_;
  ShardScan scan_;
};

}  // namespace

ShardScan ScanShard(ScanFile& file, std::optional<format::Digest> lineage, const RecordVisitor& visit) {
  return ShardScanner(file, visit).Run(lineage);
}

}  // namespace seekless::maintain
