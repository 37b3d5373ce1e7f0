#include "format/index.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "format/fields.h"
#include "format/naming_file.h"
#include "system/local_volume.h"

namespace seekless::format {
namespace {

constexpr uint32_t kNoPosition = UINT32_MAX;

class LoadedFile final : public system::ReadableFile {
 public:
  explicit LoadedFile(std::vector<uint8_t> bytes) : bytes_(std::move(bytes)) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
    const Bytes rest = Bytes(bytes_).subspan(std::min(offset, Size()));
    return std::copy_n(rest.begin(), std::min(rest.size(), out.size()), out.begin()) - out.begin();
  }
  uint64_t Size() const override { return bytes_.size(); }

 private:
  std::vector<uint8_t> bytes_;
};

// An append changes nothing that the pack had, so the pack before it is the first part of the grown one.
class EarlierIndex final : public Index {
 public:
  EarlierIndex(Manifest manifest, std::shared_ptr<const system::Volume> volume, std::shared_ptr<const Index> grown)
      : Index(std::move(manifest), std::move(volume)), grown_(std::move(grown)) {
    const Description& description = this->manifest().description;
    shard_starts_.assign(grown_->shard_starts().begin(), grown_->shard_starts().begin() + description.shard_count + 1);
    for (uint32_t position = 0; position < shard_starts_.back(); ++position) AddLocation(grown_->location(position));
    for (const Append& append : description.appends) group_starts_.push_back(append.shard_count);
  }

  std::vector<Details> ReadDetails(uint32_t shard) const override { return grown_->ReadDetails(shard); }
  void ForEachHole(const HoleVisitor& visit) const override {
    grown_->ForEachHole([&](const Hole& hole) {
      if (hole.id < manifest().description.id_count) visit(hole);
    });
  }

 private:
  std::shared_ptr<const Index> grown_;
};

}  // namespace

Index::Index(std::shared_ptr<const system::Volume> volume)
    : manifest_(ReadManifest(*volume)), volume_(std::move(volume)) {
  NamingFile(path() / index_name_, [this] { ReadLocations(); });
}

// Shards are opened later, perhaps after a change of the working directory, so the path is made absolute. Errors about
// the manifest still name it as it was given.
Index::Index(system::FileSystem& fs, const Path& pack, Loading loading)
    : manifest_(ReadManifest(system::LocalVolume(fs, pack))),
      volume_(std::make_shared<system::LocalVolume>(fs, std::filesystem::absolute(pack))) {
  NamingFile(path() / index_name_, [&] { ReadLocations(loading); });
}

Index::Index(Manifest manifest, std::shared_ptr<const system::Volume> volume)
    : manifest_(std::move(manifest)), volume_(std::move(volume)) {}

std::shared_ptr<const Index> Index::Earlier(std::string_view fingerprint) const {
  const Append* const append = manifest_.AppendTo(fingerprint);
  if (append == nullptr) return nullptr;
  Manifest earlier{manifest_.description.OfShard(append->shard_count - 1),
                   {manifest_.shards.begin(), manifest_.shards.begin() + append->shard_count}};
  earlier.indexed_holes = append->id_count - shard_starts_[append->shard_count];
  return std::make_shared<EarlierIndex>(std::move(earlier), volume_, shared_from_this());
}

void Index::AddLocation(const Location& location) {
  ids_.push_back(location.id);
  labels_.push_back(location.label);
  offsets_.push_back(location.offset);
  bytes_.push_back(location.bytes);
  checksums_.push_back(location.checksum);
}

void Index::ReadLocations(Loading loading) {
  try {
    file_ = volume_->Open(index_name_, system::Caching::kKeep);
  } catch (const IoError& error) {
    if (error.code() == ENOENT) throw CorruptDataError("the index is missing");
    throw;
  }
  if (file_->Size() != manifest_.index_bytes) {
    throw CorruptDataError(fmt::format("the index has {} bytes instead of {}", file_->Size(), manifest_.index_bytes));
  }
  if (loading == Loading::kWhole) {
    std::vector<uint8_t> bytes = system::ReadExactly(*file_, 0, file_->Size());
    if (DigestOf(bytes) != manifest_.index_digest) throw CorruptDataError("its checksum does not match");
    file_ = std::make_unique<LoadedFile>(std::move(bytes));
  }
  const Stamp stamp = ReadStamp(*file_, 0, kIndexMagic);
  if (stamp.identity != manifest_.Fingerprint() || stamp.number != manifest_.shards.size()) {
    throw CorruptDataError("the index is of another pack");
  }
  // Each record's checksum takes 8 bytes that do not compress, so the file's length bounds the count.
  const uint32_t count = manifest_.record_count();
  if (stamp.offset > manifest_.index_bytes || count > stamp.offset / 4) {
    throw CorruptDataError("the index is too short for the manifest's count of samples");
  }
  if (manifest_.indexed_holes * kHoleHeaderBytes > MostBlockContent(manifest_.index_bytes, manifest_.shards.size())) {
    throw CorruptDataError("the index is too short for the manifest's count of holes");
  }
  {
    const system::MutexLock lock(details_mutex_);
    details_offsets_.push_back(stamp.offset);
  }
  ids_.reserve(count);
  labels_.reserve(count);
  offsets_.reserve(count);
  bytes_.reserve(count);
  checksums_.reserve(count);

  const Description& description = manifest_.description;
  std::vector<bool> seen(description.id_count);
  for (const Hole& hole : manifest_.holes) seen[hole.id] = true;
  BlockReader blocks(*file_, lineage(), kStampBytes, stamp.offset);
  for (const ShardSummary& shard : manifest_.shards) {
    const std::vector<Location> locations =
        ParseLocations(blocks.Read(kLocationsTag), {description.id_count, description.classes.size(), shard.bytes});
    if (locations.size() != shard.records) throw CorruptDataError("the index and the manifest count differently");
    for (const Location& location : locations) {
      if (seen[location.id]) throw CorruptDataError(fmt::format("the id {} occurs twice", location.id));
      seen[location.id] = true;
      AddLocation(location);
    }
    shard_starts_.push_back(size());
  }
  blocks.ExpectEnd();
  for (const Append& append : description.appends) group_starts_.push_back(append.shard_count);
}

uint32_t Index::ShardOf(uint32_t position) const {
  return std::upper_bound(shard_starts_.begin(), shard_starts_.end(), position) - shard_starts_.begin() - 1;
}

std::optional<uint32_t> Index::Find(int64_t id) const {
  std::call_once(positions_built_, [this] {
    positions_.assign(manifest_.description.id_count, kNoPosition);
    for (uint32_t position = 0; position < size(); ++position) positions_[ids_[position]] = position;
  });
  if (id < 0 || id >= std::ssize(positions_) || positions_[id] == kNoPosition) return std::nullopt;
  return positions_[id];
}

uint32_t Index::PositionOf(int64_t id) const {
  if (const std::optional<uint32_t> position = Find(id)) return *position;
  std::string reason = fmt::format("its ids are from 0 and below {}", manifest_.description.id_count);
  if (id >= 0 && id < manifest_.description.id_count) {
    ForEachHole([&](const Hole& hole) {
      if (hole.id == id) reason = fmt::format("{} was left out: {}", Printable(hole.path), Printable(hole.cause));
    });
  }
  throw UsageError(fmt::format("{} has no sample {}: {}", Printable(path().native()), id, reason));
}

size_t Index::NumberOfField(std::string_view name) const {
  const std::vector<Field>& fields = manifest_.description.fields;
  if (const std::optional<size_t> number = FindField(fields, name)) return *number;
  std::string known;
  for (const Field& field : fields) known += (known.empty() ? "" : ", ") + field.name;
  throw UsageError(fmt::format("{} has no field \"{}\". {}", Printable(path().native()), Printable(name),
                               known.empty() ? "It has no fields" : "Its fields are " + known));
}

BlockReader Index::BlocksFromDetails(uint32_t shard) const {
  const auto blocks_at = [&](uint64_t offset) { return BlockReader(*file_, lineage(), offset, manifest_.index_bytes); };
  const system::MutexLock lock(details_mutex_);
  while (details_offsets_.size() <= shard) {
    BlockReader blocks = blocks_at(details_offsets_.back());
    blocks.Skip(kDetailsTag);
    details_offsets_.push_back(blocks.offset());
  }
  return blocks_at(details_offsets_[shard]);
}

std::vector<Details> Index::ReadDetails(uint32_t shard) const {
  return NamingFile(path() / index_name_, [&] {
    for (int fetches = 1;; ++fetches) {
      try {
        return ParseDetails(BlocksFromDetails(shard).Read(kDetailsTag), manifest_.shards[shard].records);
      } catch (const CorruptDataError&) {
        if (fetches == kFetchesBeforeDamage || !file_->Distrust(0, manifest_.index_bytes)) throw;
      }
    }
  });
}

void Index::ForEachHole(const HoleVisitor& visit) const {
  for (const Hole& hole : manifest_.holes) visit(hole);
  if (manifest_.indexed_holes == 0) return;
  NamingFile(path() / index_name_, [&] {
    const Description& description = manifest_.description;
    std::vector<bool> seen(description.id_count);
    for (const uint32_t id : ids_) seen[id] = true;
    BlockReader blocks = BlocksFromDetails(description.shard_count);
    for (uint32_t shard = 0; shard < description.shard_count; ++shard) {
      const std::vector<uint8_t> holes = blocks.Read(kHolesTag);
      VisitHoles(holes, blocks.Read(kLostTag), {description.id_count, description.classes.size()},
                 [&](const Hole& hole) {
                   if (seen[hole.id]) throw CorruptDataError(fmt::format("the id {} occurs twice", hole.id));
                   seen[hole.id] = true;
                   visit(hole);
                 });
    }
    if (std::find(seen.begin(), seen.end(), false) != seen.end()) {
      throw CorruptDataError("the index and the manifest count differently");
    }
  });
}

Record Index::ReadRecord(uint32_t position, std::vector<uint8_t>& buffer) const {
  const Location expected = location(position);
  try {
    return SortingReadErrors(position, [&] {
      const auto shard = volume_->Open(ShardName(ShardOf(position)), system::Caching::kKeep);
      buffer = system::ReadExactly(*shard, expected.offset, expected.bytes);
      try {
        return ParseAt(position, buffer);
      } catch (const CorruptDataError&) {
        return FetchAgain(position, buffer);
      }
    });
  } catch (const CorruptDataError& error) {
    throw Damage(position, error.what());
  }
}

Record Index::FetchAgain(uint32_t position, std::vector<uint8_t>& buffer) const {
  const Location at = location(position);
  const auto shard = volume_->Open(ShardName(ShardOf(position)), system::Caching::kKeep);
  for (int fetches = 2; shard->Distrust(at.offset, at.bytes); ++fetches) {
    try {
      buffer = system::ReadExactly(*shard, at.offset, at.bytes);
      return ParseAt(position, buffer);
    } catch (const CorruptDataError&) {
      if (fetches == kFetchesBeforeDamage) throw;
    }
  }
  throw;
}

void Index::RequireSameRecordInVolume(uint32_t position) const {
  const auto fail = [&](const char* what) {
    throw Error(fmt::format("{} was {} while it was open. Open it again", Printable(path().native()), what));
  };
  const system::MutexLock lock(successor_mutex_);
  try {
    if (std::string checksum = ReadManifestChecksum(*volume_); checksum != successor_checksum_) {
      successor_ = ReadManifest(*volume_) == manifest_ ? nullptr : std::make_unique<Index>(volume_);
      successor_checksum_ = std::move(checksum);
    }
  } catch (const CorruptDataError&) {
    return;
  } catch (const IoError& error) {
    if (error.code() == ENOENT) fail("removed or replaced");
    return;
  }
  if (!successor_) return;
  // A repair keeps the lineage, and leaves each record in its place or gives it up.
  const std::optional<uint32_t> now = successor_->Find(ids_[position]);
  if (successor_->lineage() != lineage() || (now && successor_->location(*now) != location(position))) fail("replaced");
}

CorruptDataError Index::Damage(uint32_t position, std::string_view cause) const {
  RequireSameRecordInVolume(position);
  const uint32_t shard = ShardOf(position);
  std::string source;
  try {
    source = ReadDetails(shard)[position - shard_starts_[shard]].path;
  } catch (const Error&) {
    // The index is damaged too. The shard and the id still say which sample it is.
  }
  return CorruptDataError(fmt::format("{}: sample {} ({}) is damaged: {}. Run verify-shards on the pack",
                                      Printable(ShardPath(shard).native()), ids_[position],
                                      source.empty() ? "source path unknown" : Printable(source), cause),
                          ShardName(shard), ids_[position], source);
}

bool IsDamage(const IoError& error) {
  return system::IsMediaError(error) || error.code() == ENOENT || error.code() == EISDIR;
}

}  // namespace seekless::format
