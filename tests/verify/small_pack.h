// A small source and its pack, for tests to damage.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "format/index.h"
#include "seekless/convert.h"
#include "seekless/verify.h"
#include "system/file.h"
#include "tests/support/files.h"

namespace seekless::testing {

using FolderContents = std::map<std::string, std::vector<uint8_t>>;  // by relative path

FolderContents ContentsOf(const Path& folder);
std::set<int64_t> IdsIn(const std::vector<Problem>& problems);

// Images of three formats in two classes, and two empty files, which leave holes.
class SmallPackTest : public ::testing::Test {
 protected:
  void MakePack(int images = 30, ConvertOptions options = {.shard_bytes = 2500});

  Path Shard(uint32_t number) const { return pack_ / format::ShardName(number); }
  Path IndexFile() const { return pack_ / index_->manifest().IndexName(); }
  Path ManifestFile() const { return pack_ / format::kManifestName; }
  // The `nth` record of a shard as it was packed.
  format::Location RecordOf(uint32_t shard, uint32_t nth) const;
  std::set<int64_t> IdsOfShard(uint32_t shard) const;

  static void Overwrite(const Path& file, uint64_t offset, format::Bytes bytes);
  static void FlipByte(const Path& file, uint64_t offset);
  // Returns its id.
  int64_t DamageRecord(uint32_t shard, uint32_t nth) const;
  // A shard of the same number from a pack with another seed.
  void ReplaceWithForeignShard(uint32_t number) const;
  void PutBack(const FolderContents& contents) const;

  // The ids that seekless::Pack can read. Fails the test if any has other bytes, path or label than its source.
  std::set<int64_t> ReadableIds() const;
  std::set<int64_t> AllIdsBut(const std::set<int64_t>& absent) const;

  TempDir folder_;
  const Path source_ = folder_ / "source";
  const Path pack_ = folder_ / "pack";
  std::vector<std::pair<std::string, std::vector<uint8_t>>> files_;  // by id: the path, and the bytes that are stored
  FolderContents original_;
  std::unique_ptr<format::Index> index_;
};

}  // namespace seekless::testing
