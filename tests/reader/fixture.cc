#include "tests/reader/fixture.h"

#include <utility>

#include "tests/support/hooked_file.h"

namespace seekless::testing {

std::unique_ptr<system::File> HookedFileSystem::Open(const Path& path, system::Access access) {
  const bool is_shard = path.filename().native().starts_with("shard");
  if (before_open && is_shard) before_open(path);
  auto file = Default().Open(path, refuse_direct ? system::Access::kRead : access);
  if (!before_read || !is_shard) return file;
  return std::make_unique<HookedFile>(
      std::move(file), [hook = before_read, path](uint64_t offset, size_t bytes) { hook(path, offset, bytes); });
}

Pack ReaderFixture::MakePack() {
  const Path folder = layout_.Write(folder_ / "pack");
  if (volume_kind_ == VolumeKind::kLocal) return Pack(std::make_shared<format::Index>(fs_, folder));
  memory_->before_read = [hook = fs_.before_read](const Path& path, uint64_t offset, size_t bytes) {
    if (hook && format::IsShardName(path.filename().native())) hook(path, offset, bytes);
  };
  memory_->Load(folder);
  return Pack(std::make_shared<format::Index>(memory_));
}

std::vector<int64_t> ReaderFixture::ReadEpoch(Reader& reader) const {
  if (volume_kind_ == VolumeKind::kMemory) memory_->Load(folder_ / "pack");
  std::vector<int64_t> ids;
  reader.Start();
  while (const std::optional<Batch> batch = reader.Next()) {
    for (size_t i = 0; i < batch->size(); ++i) {
      ids.push_back(batch->ids()[i]);
      EXPECT_TRUE(batch->files()[i].data == layout_.File(ids.back())) << "sample " << ids.back();
      EXPECT_EQ(batch->labels()[i], layout_.Label(ids.back()));
    }
  }
  return ids;
}

}  // namespace seekless::testing
