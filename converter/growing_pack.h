// The pack that an append adds to.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "converter/notice.h"
#include "converter/source/listing.h"
#include "format/commit.h"
#include "format/index.h"

namespace seekless::converter {

class GrowingPack {
 public:
  // Throws Error unless it is a pack whose shards' tables are intact, and that no repair is at work on.
  GrowingPack(system::FileSystem& fs, const Path& pack);

  const format::Manifest& manifest() const { return index_.manifest(); }
  const format::Description& description() const { return manifest().description; }

  bool has_labels() const {
    return std::ranges::any_of(index_.labels(), [](int32_t label) { return label != kNoLabel; });
  }

  // Whether it has a record of this path, or had one until a repair gave it up. Throws UnusableSourceError if that was
  // made from other bytes. The first comparison reads the whole pack.
  bool Holds(const std::string& path, const FileContents& contents, const ListingProgress& progress);
  // Marks the images that it holds. For that it reads them, and only their records.
  void PassOverHeld(Listing& listing, const Sources& sources, const ListingProgress& progress);
  // Notes how many of those have other labels now, once the listing has the pack's.
  void NoteOtherLabels(const Listing& listing, const Notice& notice) const;
  // Whether it has a hole for this path, which a file that is still bad should not get again.
  bool LeftOut(const std::string& path) const;

  // Throws Error if the folder holds another pack by now.
  void RequireUnchanged() const;
  void AddShardsTo(format::PackCommit& commit) const;

 private:
  format::Table ReadTable(uint32_t shard) const;
  // `positions` are rising.
  void ReadSourceFiles(const std::vector<uint32_t>& positions, const ListingProgress& progress);
  void RequireSame(uint32_t position, const std::string& path, const FileContents& contents) const;

  system::FileSystem& fs_;
  std::string name_;  // printable
  format::Index index_;
  // Each path is composed, so that a copy from macOS is still the same file.
  std::unordered_map<std::string, uint32_t> positions_;
  std::unordered_set<std::string> lost_;
  std::unordered_set<std::string> left_out_;
  std::vector<format::Original> source_files_;  // by position, as far as they have been read
};

}  // namespace seekless::converter
