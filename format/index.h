// An open pack: its manifest, and where each record lies.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/field_values.h"
#include "format/framing.h"
#include "format/limits.h"
#include "format/manifest.h"
#include "format/table.h"
#include "seekless/error.h"
#include "seekless/text.h"
#include "system/file.h"
#include "system/mutex.h"

namespace seekless::format {

// Whether the error means that data is gone, as a missing shard or a bad sector does and a lack of permission does not.
bool IsDamage(const IoError& error);

// How often bytes from a server must fail their checksum before that counts as damage.
inline constexpr int kFetchesBeforeDamage = 3;

// A record's position is its place in the stored order, counted over all shards. Thread-safe. Errors name the file.
class Index : public std::enable_shared_from_this<Index> {
 public:
  // Reads the manifest and the locations in the index file. It opens no shard and lists no folder.
  explicit Index(std::shared_ptr<const system::Volume> volume);
  // Of a local folder. A caller who needs all of the index can have it read in one piece, and checked whole.
  enum class Loading { kAsNeeded, kWhole };
  Index(system::FileSystem& fs, const Path& pack, Loading loading = Loading::kAsNeeded);
  virtual ~Index() = default;

  // The pack as it was before an append, when it had this fingerprint, or null if it never had. The result is a view
  // of this object, which a shared_ptr must own.
  std::shared_ptr<const Index> Earlier(std::string_view fingerprint) const;

  const system::Volume& volume() const { return *volume_; }
  // Reads through what `wrap` makes of the volume from now on. Call it before the index is shared.
  template <typename Wrap>
  void WrapVolume(const Wrap& wrap) {
    volume_ = wrap(volume_);
  }
  const Path& path() const { return volume_->location(); }
  const Manifest& manifest() const { return manifest_; }
  // The index file. A joined or an earlier pack has none.
  const system::ReadableFile& file() const { return *file_; }
  const Digest& lineage() const { return manifest_.description.lineage; }

  uint32_t size() const { return static_cast<uint32_t>(ids_.size()); }
  std::span<const uint32_t> ids() const { return ids_; }
  std::span<const int32_t> labels() const { return labels_; }
  std::span<const uint32_t> record_bytes() const { return bytes_; }
  Location location(uint32_t position) const {
    return {ids_[position], labels_[position], offsets_[position], bytes_[position], checksums_[position]};
  }

  // Shard s holds the positions from shard_starts()[s] up to shard_starts()[s + 1].
  std::span<const uint32_t> shard_starts() const { return shard_starts_; }
  uint32_t ShardOf(uint32_t position) const;
  // The first shard of each group that holds samples of its own kind, and so must be spread over an epoch.
  std::span<const uint32_t> group_starts() const { return group_starts_; }
  virtual Path ShardPath(uint32_t shard) const { return path() / ShardName(shard); }

  // The position of the record with this id. The first call builds a map.
  std::optional<uint32_t> Find(int64_t id) const;
  // As Find, but throws UsageError, with the reason, for an id that has no record.
  uint32_t PositionOf(int64_t id) const;

  // Reads the details of a shard's records from the index file.
  virtual std::vector<Details> ReadDetails(uint32_t shard) const;

  // Visits every hole, in no particular order. Where the manifest only counts them, this reads the index file.
  virtual void ForEachHole(const HoleVisitor& visit) const;

  // Checks every byte of a record, and that it is the one at `position`. Throws as ParseRecord does.
  Record ParseAt(uint32_t position, Bytes bytes) const { return ParseWith(BodyCheck::kParser, position, bytes); }
  virtual Record ParseWith(BodyCheck check, uint32_t position, Bytes bytes) const {
    return ParseRecordAt(bytes, lineage(), location(position), check);
  }
  virtual const Digest& LineageAt(uint32_t /*position*/) const { return lineage(); }
  // For the record with this id.
  virtual const FieldValues& ValuesOf(uint32_t /*id*/) const { return values_; }
  // The field's place in the description. Throws UsageError, with the reason, if it has none.
  virtual size_t NumberOfField(std::string_view name) const;

  // Reads and checks one record, which then refers to `buffer`. Throws Damage(...).
  Record ReadRecord(uint32_t position, std::vector<uint8_t>& buffer) const;
  // Call it while handling the CorruptDataError of a record's bytes. It fetches them anew if the fault may lie with the
  // network or a cache, and otherwise throws that error on.
  Record FetchAgain(uint32_t position, std::vector<uint8_t>& buffer) const;

  // Runs `read`, which reads and parses the record at `position`, and sorts what it throws. Data that is gone becomes a
  // CorruptDataError with the cause alone, an UnsupportedError gains the shard's name, and any other IoError passes.
  template <typename Read>
  auto SortingReadErrors(uint32_t position, const Read& read) const {
    try {
      return read();
    } catch (const UnsupportedError& error) {
      throw UnsupportedError(Printable(ShardPath(ShardOf(position)).native()), error);
    } catch (const IoError& error) {
      if (IsDamage(error)) throw CorruptDataError(error.what());
      throw;
    }
  }

  // An error that names the record's shard, id and source path. Throws a plain Error instead if the record is not
  // damaged, but gone with a pack that was replaced or removed since it was opened.
  virtual CorruptDataError Damage(uint32_t position, std::string_view cause) const;

 protected:
  // Without locations yet.
  Index(Manifest manifest, std::shared_ptr<const system::Volume> volume);
  void AddLocation(const Location& location);

  std::vector<uint32_t> shard_starts_{0};
  std::vector<uint32_t> group_starts_{0};

 private:
  void ReadLocations(Loading loading = Loading::kAsNeeded);
  // The index file from this shard's details on. The holes follow the last shard's.
  BlockReader BlocksFromDetails(uint32_t shard) const;
  void RequireSameRecordInVolume(uint32_t position) const;

  Manifest manifest_;
  std::string index_name_ = manifest_.IndexName();  // which takes a pass over all the shards to work out
  std::shared_ptr<const system::Volume> volume_;
  FieldValues values_{manifest_.description.fields, manifest_.description.fields};
  std::unique_ptr<system::ReadableFile> file_;
  std::vector<uint32_t> ids_;
  std::vector<int32_t> labels_;
  std::vector<uint64_t> offsets_;
  std::vector<uint32_t> bytes_;
  std::vector<uint64_t> checksums_;

  mutable std::once_flag positions_built_;
  mutable std::vector<uint32_t> positions_;  // by id
  mutable system::Mutex details_mutex_;
  // By shard, as far as they are known.
  mutable std::vector<uint64_t> details_offsets_ SEEKLESS_GUARDED_BY(details_mutex_);
  mutable system::Mutex successor_mutex_;
  // The pack that the volume holds now, unless it is this one, and the checksum of the manifest that showed it.
  mutable std::unique_ptr<const Index> successor_ SEEKLESS_GUARDED_BY(successor_mutex_);
  mutable std::string successor_checksum_ SEEKLESS_GUARDED_BY(successor_mutex_);
};

}  // namespace seekless::format
