// What the reader's tests share.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <vector>

#include "format/index.h"
#include "seekless/reader.h"
#include "system/file.h"
#include "tests/support/each_volume.h"
#include "tests/support/files.h"
#include "tests/support/memory_volume.h"
#include "tests/support/packs.h"

namespace seekless::testing {

// The real file system, with hooks before a shard is opened or read. They run on the reader's threads.
class HookedFileSystem final : public system::FileSystem {
 public:
  std::function<void(const Path& path)> before_open;
  std::function<void(const Path& path, uint64_t offset, size_t bytes)> before_read;
  bool refuse_direct = false;

  std::unique_ptr<system::File> Open(const Path& path, system::Access access) override;
  void Rename(const Path& from, const Path& to) override { Default().Rename(from, to); }
  void Remove(const Path& path) override { Default().Remove(path); }
  void CreateDirectory(const Path& path) override { Default().CreateDirectory(path); }
  void SyncDirectory(const Path& path) override { Default().SyncDirectory(path); }
};

class ReaderFixture : public ::testing::Test {
 protected:
  // Writes `layout_` and opens it through `fs_`, or opens a copy in `memory_`, which takes over `fs_.before_read`.
  Pack MakePack();
  // The file that MakePack wrote. A change to it reaches `memory_` with the next ReadEpoch.
  Path ShardFile(uint32_t shard) const { return folder_ / "pack" / format::ShardName(shard); }

  // Reads an epoch of encoded files, checks each one's bytes and label, and returns the ids.
  std::vector<int64_t> ReadEpoch(Reader& reader) const;

  TempDir folder_;
  SyntheticPack layout_;
  HookedFileSystem fs_;
  VolumeKind volume_kind_ = VolumeKind::kLocal;
  const std::shared_ptr<MemoryVolume> memory_ = std::make_shared<MemoryVolume>();
};

}  // namespace seekless::testing
