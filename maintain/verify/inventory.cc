#include "maintain/verify/inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <map>

#include "format/framing.h"
#include "format/index.h"
#include "format/limits.h"
#include "format/shard.h"
#include "maintain/problem_kind.h"
#include "maintain/verify/damage.h"
#include "maintain/verify/scan_file.h"
#include "seekless/text.h"

namespace seekless::maintain {

std::optional<ShardIdentity> IdentifyShard(const system::Volume& pack, uint32_t file_number) {
  std::optional<format::Stamp> first;
  std::optional<format::Stamp> last;
  DamageOf([&] {
    const auto file = pack.Open(format::ShardName(file_number), system::Caching::kKeep);
    DamageOf([&] { first = format::ReadStamp(*file, 0, format::kShardMagic); });
    last = format::ReadStamp(*file, file->Size() - format::kStampBytes, format::kShardEndMagic);
  });
  if (first && last && (first->identity != last->identity || first->number != last->number)) return std::nullopt;
  const std::optional<format::Stamp>& stamp = first ? first : last;
  if (!stamp || stamp->number >= format::kMaxShards) return std::nullopt;
  return ShardIdentity{stamp->identity, static_cast<uint32_t>(stamp->number)};
}

std::vector<uint32_t> ListShardFiles(const system::Volume& pack) {
  std::vector<uint32_t> numbers;
  for (const std::string& name : pack.ListNames()) {
    uint32_t number = 0;
    std::from_chars(name.data() + (name.find('-') + 1), name.data() + name.size(), number);
    if (name == format::ShardName(number)) numbers.push_back(number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

Inventory::Inventory(std::shared_ptr<const system::Volume> pack) : pack_(std::move(pack)) {
  LoadManifest();
  if (manifest_) {
    description_ = manifest_->description;
    CheckIndex();
  }
  // A manifest that neither its index nor a shard bears out may have been copied here from another pack.
  if (!manifest_ || (!index_is_current_ && !HasShardOf(description_.lineage))) FollowTheShards();
  if (!index_) OpenAnyIndex();
}

void Inventory::FollowTheShards() {
  index_.reset();
  const int shards = TakeDescriptionOfMostShards();
  if (!manifest_) {
    if (shards > 0) return;
    throw Error(fmt::format("{} is not a pack: it has no shard that can be read, and its {} is of no use ({})",
                            Printable(path().native()), format::kManifestName, problems_.front().cause));
  }
  // It takes two files to outvote the manifest: a single shard could as well be the stranger.
  if (shards == 1) OpenAnyIndex();
  if (shards > 1 || index_) {
    problems_ = {{NameOf(ProblemKind::kManifest), std::string(format::kManifestName), "it belongs to another pack"}};
    manifest_.reset();
  } else {
    description_ = manifest_->description;
  }
}

void Inventory::LoadManifest() {
  const std::optional<std::string> damage = DamageOf([&] {
    if (pack_->Open(format::kManifestName, system::Caching::kKeep)->Size() > format::kMaxManifestBytes) {
      throw CorruptDataError("it is over 256 MiB");
    }
    ScanFile file(*pack_, format::kManifestName);
    const format::Bytes text = file.View(0, file.Size());
    if (!file.unreadable().empty()) throw CorruptDataError(DescribeUnreadable(file.unreadable()));
    manifest_ = format::ParseManifest(format::AsText(text));
  });
  if (damage) problems_.push_back({NameOf(ProblemKind::kManifest), std::string(format::kManifestName), *damage});
}

void Inventory::CheckIndex() {
  const std::string name = manifest_->IndexName();
  const std::optional<std::string> damage = DamageOf([&] {
    OpenIndex(name);
    ScanFile file(*pack_, name);
    if (file.Size() != manifest_->index_bytes) {
      throw CorruptDataError(DescribeWrongLength(file.Size(), manifest_->index_bytes));
    }
    const format::Digest digest = file.Finish();
    if (!file.unreadable().empty()) throw CorruptDataError(DescribeUnreadable(file.unreadable()));
    if (digest != manifest_->index_digest) throw CorruptDataError("its checksum does not match");
    try {
      format::Index(pack_).ForEachHole([](const format::Hole&) {});
    } catch (const CorruptDataError&) {
      throw CorruptDataError("its checksum matches, but its contents are impossible");
    }
  });
  if (damage) problems_.push_back({NameOf(ProblemKind::kIndex), name, *damage});
}

bool Inventory::HasShardOf(const format::Digest& lineage) const {
  const std::vector<uint32_t> numbers = ListShardFiles(*pack_);
  return std::any_of(numbers.begin(), numbers.end(), [&](uint32_t number) {
    const std::optional<ShardIdentity> identity = IdentifyShard(*pack_, number);
    return identity && identity->lineage == lineage;
  });
}

int Inventory::TakeDescriptionOfMostShards() {
  std::map<std::string, int> votes;  // by lineage
  int best_votes = 0;
  for (const uint32_t number : ListShardFiles(*pack_)) {
    DamageOf([&] {
      format::ShardHead head = format::ReadShardHead(*pack_->Open(format::ShardName(number), system::Caching::kKeep));
      // Of one lineage the last shard knows most, since it may have been appended.
      if (const int count = ++votes[head.description.lineage.Hex()]; count > best_votes) {
        description_ = std::move(head.description);
        best_votes = count;
      }
    });
  }
  return best_votes;
}

void Inventory::OpenIndex(std::string_view name) {
  std::unique_ptr<system::ReadableFile> file = pack_->Open(name, system::Caching::kKeep);
  std::optional<format::Stamp> stamp;
  DamageOf([&] { stamp = format::ReadStamp(*file, 0, format::kIndexMagic); });
  // Notes where each shard's blocks start, up to the first damaged header. Returns where they end.
  const auto walk = [&](uint64_t begin, std::initializer_list<std::string_view> tags, std::vector<uint64_t>& offsets) {
    format::BlockReader blocks(*file, description_.lineage, begin, file->Size());
    offsets.clear();
    DamageOf([&] {
      while (offsets.size() < description_.shard_count) {
        const uint64_t offset = blocks.offset();
        for (const std::string_view tag : tags) blocks.Skip(tag);
        offsets.push_back(offset);
      }
    });
    return blocks.offset();
  };
  const uint64_t locations_end = walk(format::kStampBytes, {format::kLocationsTag}, locations_offsets_);
  const uint64_t details_end = walk(stamp ? stamp->offset : locations_end, {format::kDetailsTag}, details_offsets_);
  walk(details_end, {format::kHolesTag, format::kLostTag}, holes_offsets_);
  index_is_current_ = manifest_ && stamp && stamp->identity == manifest_->Fingerprint();
  if (!locations_offsets_.empty()) index_ = std::move(file);
}

void Inventory::OpenAnyIndex() {
  // An append keeps the earlier index, which is shorter and lacks the new shards.
  std::vector<std::string> names = pack_->ListNames();
  std::erase_if(names, [](const std::string& name) { return !format::IsIndexName(name); });
  if (!description_.appends.empty()) {
    std::ranges::sort(names, std::greater(), [&](const std::string& name) { return pack_->SizeOf(name); });
  }
  for (const std::string& name : names) {
    if (!index_) DamageOf([&] { OpenIndex(name); });
  }
}

std::optional<format::Table> Inventory::IndexedTable(uint32_t shard) const {
  if (!index_ || shard >= std::min(locations_offsets_.size(), details_offsets_.size())) return std::nullopt;
  const auto read = [&](uint64_t offset, std::string_view tag) {
    return format::BlockReader(*index_, description_.lineage, offset, index_->Size()).Read(tag);
  };
  format::Table table;
  const format::TableBounds bounds = {description_.id_count, description_.classes.size(), format::kMaxShardBytes};
  const std::optional<std::string> damage = DamageOf([&] {
    table.locations = format::ParseLocations(read(locations_offsets_[shard], format::kLocationsTag), bounds);
    table.details = format::ParseDetails(read(details_offsets_[shard], format::kDetailsTag), table.locations.size());
  });
  if (damage) {
    index_->Distrust(0, index_->Size());
    return std::nullopt;
  }
  if (shard < holes_offsets_.size()) {
    DamageOf([&] {
      format::BlockReader blocks(*index_, description_.lineage, holes_offsets_[shard], index_->Size());
      const std::vector<uint8_t> holes = blocks.Read(format::kHolesTag);
      table.holes = format::ParseHoles(holes, blocks.Read(format::kLostTag), bounds);
    });
  }
  return table;
}

}  // namespace seekless::maintain
