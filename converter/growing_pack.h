// The pack that an append adds to.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "converter/source/source.h"
#include "format/commit.h"
#include "format/index.h"

namespace seekless::converter {

// It reads the manifest and the index, and opens no shard, so that an append costs little however many came before it.
class GrowingPack {
 public:
  // Throws Error unless it is a pack that has its index and all its shards, and that no repair is at work on.
  GrowingPack(system::FileSystem& fs, const Path& pack);

  const std::string& name() const { return name_; }  // printable
  const format::Index& index() const { return index_; }
  const format::Manifest& manifest() const { return index_.manifest(); }
  const format::Description& description() const { return manifest().description; }

  bool has_labels() const {
    return std::ranges::any_of(index_.labels(), [](int32_t label) { return label != kNoLabel; });
  }

  // The position of the record that has this path.
  std::optional<uint32_t> Find(const std::string& path) const;
  // Whether it had a record of this path until a repair gave it up.
  bool HasLost(const std::string& path) const;
  // Whether it has a hole with this path and this cause, which a file that is still bad should not get again.
  bool LeftOut(const std::string& path, const std::string& cause) const;

  // Throws UnusableSourceError if the folder holds another pack by now.
  void RequireUnchanged() const;
  void AddShardsTo(format::PackCommit& commit) const;

 private:
  void RequireShard(uint32_t shard) const;

  std::string name_;
  std::string manifest_checksum_;  // read before the index, so that it cannot be that of a later pack
  format::Index index_;
  // Each path is composed, so that a copy from macOS is still the same file.
  std::unordered_map<std::string, uint32_t> positions_;
  std::unordered_set<std::string> lost_;
  std::unordered_set<std::string> left_out_;  // each with its cause
};

// An append follows its pack, so it cannot switch exif_rotate on for a source that needs it. Throws UnusableSourceError
// if this image of such a source would lie sideways.
void RequireUpright(const GrowingPack& pack, const std::string& path, format::Bytes image);

}  // namespace seekless::converter
