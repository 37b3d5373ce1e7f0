#include "tests/reader/fixture.h"

#include <utility>

namespace seekless::testing {
namespace {

class HookedFile final : public format::File {
 public:
  HookedFile(std::unique_ptr<File> file, std::function<void(uint64_t, size_t)> hook)
      : file_(std::move(file)), hook_(std::move(hook)) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
    hook_(offset, out.size());
    return file_->ReadAt(offset, out);
  }
  uint64_t Size() const override { return file_->Size(); }
  void WriteAt(uint64_t offset, std::span<const uint8_t> bytes) override { file_->WriteAt(offset, bytes); }
  void Truncate(uint64_t bytes) override { file_->Truncate(bytes); }
  void Preallocate(uint64_t bytes) override { file_->Preallocate(bytes); }
  void Sync() override { file_->Sync(); }
  int descriptor() const override { return file_->descriptor(); }

 private:
  std::unique_ptr<File> file_;
  std::function<void(uint64_t, size_t)> hook_;
};

}  // namespace

std::unique_ptr<format::File> HookedFileSystem::Open(const format::Path& path, format::Access access) {
  auto file = Default().Open(path, refuse_direct ? format::Access::kRead : access);
  if (!before_read || !path.filename().native().starts_with("shard")) return file;
  return std::make_unique<HookedFile>(
      std::move(file), [hook = before_read, path](uint64_t offset, size_t bytes) { hook(path, offset, bytes); });
}

Pack ReaderFixture::MakePack() { return Pack(std::make_shared<format::Index>(fs_, layout_.Write(folder_ / "pack"))); }

std::vector<int64_t> ReaderFixture::ReadEpoch(Reader& reader) const {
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
