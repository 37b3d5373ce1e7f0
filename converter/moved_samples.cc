#include "converter/moved_samples.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_map>

#include "converter/plain_text.h"
#include "converter/samples/pack_source.h"
#include "converter/source/names.h"
#include "converter/summary.h"
#include "format/hash.h"

namespace seekless::converter {
namespace {

struct AddedSample {
  const Path* shard = nullptr;
  format::Location location;
  std::string path;
};

// The same file gives the same record, so only samples that agree in this need be read.
uint64_t OutlineOf(const format::Details& details, bool with_name) {
  const std::string name = with_name ? Composed(BaseName(details.path)) : "";
  const uint64_t numbers =
      uint64_t{details.file_bytes} << 32 ^ static_cast<uint64_t>(details.size.width) << 16 ^ details.size.height;
  return format::Checksum(format::AsBytes(name), numbers);
}

// Reads each new sample's record once, and only where the pack has one of its outline.
class AddedSamples {
 public:
  AddedSamples(system::FileSystem& fs, std::span<const Path> shards, bool with_names) : fs_(fs) {
    for (const Path& shard : shards) {
      format::ShardTail tail = ReadFinishedShard(fs, shard).tail;
      lineage_ = tail.lineage;
      for (size_t i = 0; i < tail.table.details.size(); ++i, ++count_) {
        format::Details& details = tail.table.details[i];
        const uint64_t outline = OutlineOf(details, with_names);
        groups_[outline].unread.push_back({&shard, tail.table.locations[i], std::move(details.path)});
      }
    }
  }

  size_t count() const { return count_; }
  bool HasOutline(uint64_t outline) const { return groups_.contains(outline); }

  // Those of this outline that were made from this file.
  std::span<const AddedSample> MadeFrom(uint64_t outline, const format::Original& file) {
    Group& group = groups_.at(outline);
    std::vector<uint8_t> scratch;
    for (AddedSample& sample : std::exchange(group.unread, {})) {
      const format::Location& at = sample.location;
      const std::vector<uint8_t> record =
          system::ReadExactly(*fs_.Open(*sample.shard, system::Access::kRead), at.offset, at.bytes);
      const uint64_t checksum = format::ParseRecordAt(record, lineage_, at).SourceFile(scratch).checksum;
      group.by_checksum[checksum].push_back(std::move(sample));
    }
    const auto found = group.by_checksum.find(file.checksum);
    return found != group.by_checksum.end() ? found->second : std::span<const AddedSample>();
  }

 private:
  struct Group {
    std::vector<AddedSample> unread;
    std::map<uint64_t, std::vector<AddedSample>> by_checksum;
  };

  system::FileSystem& fs_;
  format::Digest lineage_;
  size_t count_ = 0;
  std::unordered_map<uint64_t, Group> groups_;  // by outline
};

}  // namespace

void RefuseMovedSamples(system::FileSystem& fs, const GrowingPack& pack, const std::vector<bool>& is_in_source,
                        std::span<const Path> new_shards) {
  const format::Index& index = pack.index();
  const bool overlaps = !is_in_source.empty();
  AddedSamples added(fs, new_shards, /*with_names=*/!overlaps);
  std::set<uint32_t> repeated_ids;
  RecordSweep sweep(index);
  std::vector<uint8_t> scratch;
  for (uint32_t shard = 0, next = 0; shard < pack.description().shard_count; ++shard) {
    for (const format::Details& details : index.ReadDetails(shard)) {
      const uint32_t position = next++;
      const uint64_t outline = OutlineOf(details, /*with_name=*/!overlaps);
      if ((overlaps && is_in_source[position]) || !added.HasOutline(outline)) continue;
      format::Original file;
      sweep.Read(position, [&](const format::Record& record) { file = record.SourceFile(scratch); });
      for (const AddedSample& sample : added.MadeFrom(outline, file)) {
        repeated_ids.insert(sample.location.id);
        const bool has_other_class = sample.location.label != index.labels()[position];
        if (!overlaps && !has_other_class && repeated_ids.size() < added.count()) continue;
        throw UnusableSourceError(fmt::format(
            "{} has the bytes of {} already{}: as sample {}, {}, which the source does not have as it was packed. An "
            "append changes no sample, and would hold the image twice, so nothing was added. To take in files that "
            "were moved, renamed or corrected, pack everything anew. To keep both, pack the new samples by "
            "themselves and merge the packs",
            pack.name(), Quoted(sample.path), has_other_class ? ", under another class" : "", index.ids()[position],
            Quoted(details.path)));
      }
    }
  }
}

}  // namespace seekless::converter
