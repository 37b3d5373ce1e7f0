#include "format/verify/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <map>

#include "format/framing.h"
#include "format/index.h"
#include "format/limits.h"
#include "format/shard.h"
#include "format/verify/damage.h"
#include "format/verify/scan_file.h"
#include "seekless/text.h"

namespace seekless::format {

std::optional<ShardIdentity> IdentifyShard(FileSystem& fs, const Path& path) {
  std::optional<Stamp> first;
  std::optional<Stamp> last;
  DamageOf([&] {
    const auto file = fs.Open(path, Access::kRead);
    DamageOf([&] { first = ReadStamp(*file, 0, kShardMagic); });
    last = ReadStamp(*file, file->Size() - kStampBytes, kShardEndMagic);
  });
  if (first && last && (first->identity != last->identity || first->number != last->number)) return std::nullopt;
  const std::optional<Stamp>& stamp = first ? first : last;
  if (!stamp || stamp->number >= kMaxShards) return std::nullopt;
  return ShardIdentity{stamp->identity, static_cast<uint32_t>(stamp->number)};
}

std::vector<uint32_t> ListShardFiles(const Path& pack) {
  std::vector<uint32_t> numbers;
  for (const std::string& name : ListNames(pack)) {
    uint32_t number = 0;
    std::from_chars(name.data() + (name.find('-') + 1), name.data() + name.size(), number);
    if (name == ShardName(number)) numbers.push_back(number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

Catalog::Catalog(FileSystem& fs, Path pack) : fs_(fs), pack_(std::move(pack)) {
  LoadManifest();
  if (manifest_) {
    description_ = manifest_->description;
    CheckIndex();
  }
  // A manifest that neither its index nor a shard bears out may have been copied here from another pack.
  if (!manifest_ || (!index_is_current_ && !HasShardOf(description_.lineage))) FollowTheShards();
  if (!index_) OpenAnyIndex();
}

void Catalog::FollowTheShards() {
  index_.reset();
  const int shards = TakeDescriptionOfMostShards();
  if (!manifest_) {
    if (shards > 0) return;
    throw Error(fmt::format("{} is not a pack: it has no shard that can be read, and as to {}, {}",
                            Printable(pack_.native()), kManifestName, problems_.front().cause));
  }
  // It takes two files to outvote the manifest: a single shard could as well be the stranger.
  if (shards == 1) OpenAnyIndex();
  if (shards > 1 || index_) {
    problems_ = {{"manifest", std::string(kManifestName), "it belongs to another pack"}};
    manifest_.reset();
  } else {
    description_ = manifest_->description;
  }
}

void Catalog::LoadManifest() {
  const std::optional<std::string> damage = DamageOf([&] {
    if (fs_.Open(pack_ / kManifestName, Access::kRead)->Size() > kMaxManifestBytes) {
      throw CorruptDataError("it is over 256 MiB");
    }
    ScanFile file(fs_, pack_ / kManifestName);
    const Bytes text = file.View(0, file.Size());
    if (!file.unreadable().empty()) throw CorruptDataError(DescribeUnreadable(file.unreadable()));
    manifest_ = ParseManifest(AsText(text));
  });
  if (damage) problems_.push_back({"manifest", std::string(kManifestName), *damage});
}

void Catalog::CheckIndex() {
  const std::string name = manifest_->IndexName();
  const std::optional<std::string> damage = DamageOf([&] {
    OpenIndex(pack_ / name);
    ScanFile file(fs_, pack_ / name);
    if (file.Size() != manifest_->index_bytes) {
      throw CorruptDataError(DescribeWrongLength(file.Size(), manifest_->index_bytes));
    }
    const Digest digest = file.Finish();
    if (!file.unreadable().empty()) throw CorruptDataError(DescribeUnreadable(file.unreadable()));
    if (digest != manifest_->index_digest) throw CorruptDataError("its checksum does not match");
    try {
      Index(fs_, pack_).ForEachHole([](const Hole&) {});
    } catch (const CorruptDataError&) {
      throw CorruptDataError("its checksum matches, but its contents are impossible");
    }
  });
  if (damage) problems_.push_back({"index", name, *damage});
}

bool Catalog::HasShardOf(const Digest& lineage) const {
  const std::vector<uint32_t> numbers = ListShardFiles(pack_);
  return std::any_of(numbers.begin(), numbers.end(), [&](uint32_t number) {
    const std::optional<ShardIdentity> identity = IdentifyShard(fs_, pack_ / ShardName(number));
    return identity && identity->lineage == lineage;
  });
}

int Catalog::TakeDescriptionOfMostShards() {
  std::map<std::string, int> votes;  // by lineage
  int best_votes = 0;
  for (const uint32_t number : ListShardFiles(pack_)) {
    DamageOf([&] {
      ShardHead head = ReadShardHead(*fs_.Open(pack_ / ShardName(number), Access::kRead));
      if (const int count = ++votes[head.description.lineage.Hex()]; count > best_votes) {
        description_ = std::move(head.description);
        best_votes = count;
      }
    });
  }
  return best_votes;
}

void Catalog::OpenIndex(const Path& path) {
  std::unique_ptr<File> file = fs_.Open(path, Access::kRead);
  std::optional<Stamp> stamp;
  DamageOf([&] { stamp = ReadStamp(*file, 0, kIndexMagic); });
  // Notes where each block starts, up to the first damaged header. Returns where they end.
  const auto walk = [&](uint64_t begin, std::string_view tag, std::vector<uint64_t>& offsets) {
    BlockReader blocks(*file, description_.lineage, begin, file->Size());
    offsets.clear();
    DamageOf([&] {
      while (offsets.size() < description_.shard_count) {
        const uint64_t offset = blocks.offset();
        blocks.Skip(tag);
        offsets.push_back(offset);
      }
    });
    return blocks.offset();
  };
  const uint64_t locations_end = walk(kStampBytes, kLocationsTag, locations_offsets_);
  const uint64_t details_end = walk(stamp ? stamp->offset : locations_end, kDetailsTag, details_offsets_);
  walk(details_end, kHolesTag, holes_offsets_);
  index_is_current_ = manifest_ && stamp && stamp->identity == manifest_->Fingerprint();
  if (!locations_offsets_.empty()) index_ = std::move(file);
}

void Catalog::OpenAnyIndex() {
  for (const std::string& name : ListNames(pack_)) {
    if (!index_ && IsIndexName(name)) DamageOf([&] { OpenIndex(pack_ / name); });
  }
}

std::optional<Table> Catalog::IndexedTable(uint32_t shard) const {
  if (!index_ || shard >= std::min(locations_offsets_.size(), details_offsets_.size())) return std::nullopt;
  const auto read = [&](uint64_t offset, std::string_view tag) {
    return BlockReader(*index_, description_.lineage, offset, index_->Size()).Read(tag);
  };
  Table table;
  const TableBounds bounds = {description_.id_count, description_.classes.size(), kMaxShardBytes};
  const std::optional<std::string> damage = DamageOf([&] {
    table.locations = ParseLocations(read(locations_offsets_[shard], kLocationsTag), bounds);
    table.details = ParseDetails(read(details_offsets_[shard], kDetailsTag), table.locations.size());
  });
  if (damage) return std::nullopt;
  if (shard < holes_offsets_.size()) {
    DamageOf([&] { table.holes = ParseHoles(read(holes_offsets_[shard], kHolesTag), bounds); });
  }
  return table;
}

}  // namespace seekless::format
