// What a pack ought to hold, from whichever of its manifest, index and shards can still be read.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/manifest.h"
#include "format/table.h"
#include "seekless/verify.h"
#include "system/volume.h"

namespace seekless::maintain {

// Whose shard a file is, by its own account.
struct ShardIdentity {
  format::Digest lineage;
  uint32_t number = 0;
};

// Reads the two stamps. Empty where neither can be read, or they disagree.
std::optional<ShardIdentity> IdentifyShard(const system::Volume& pack, uint32_t file_number);

// The numbers in the names of the shard files in a volume, rising.
std::vector<uint32_t> ListShardFiles(const system::Volume& pack);

class Inventory {
 public:
  // Throws Error where nothing in the volume describes a pack.
  explicit Inventory(std::shared_ptr<const system::Volume> pack);

  const system::Volume& volume() const { return *pack_; }
  const Path& path() const { return pack_->location(); }
  const format::Description& description() const { return description_; }
  // Empty where it is missing, damaged or of another pack.
  const std::optional<format::Manifest>& manifest() const { return manifest_; }
  // Of the manifest and the index.
  const std::vector<Problem>& problems() const { return problems_; }

  // A shard's locations and details, if that part of an index is intact. It has the holes too if the index lists them.
  std::optional<format::Table> IndexedTable(uint32_t shard) const;
  // Whether those tables come from the index that the manifest names, and not from one that may be out of date.
  bool index_is_current() const { return index_is_current_; }

 private:
  void LoadManifest();
  void CheckIndex();
  bool HasShardOf(const format::Digest& lineage) const;
  void FollowTheShards();
  int TakeDescriptionOfMostShards();  // returns how many they are
  void OpenIndex(std::string_view name);
  void OpenAnyIndex();

  std::shared_ptr<const system::Volume> pack_;
  std::optional<format::Manifest> manifest_;
  format::Description description_;
  std::vector<Problem> problems_;

  std::unique_ptr<system::ReadableFile> index_;
  bool index_is_current_ = false;
  std::vector<uint64_t> locations_offsets_;  // of each shard's block, as far as they can be found
  std::vector<uint64_t> details_offsets_;
  std::vector<uint64_t> holes_offsets_;
};

}  // namespace seekless::maintain
