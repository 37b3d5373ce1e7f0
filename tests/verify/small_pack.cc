#include "tests/verify/small_pack.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "image/codecs/codecs.h"
#include "seekless/pack.h"
#include "tests/support/encode_png.h"
#include "tests/support/pixels.h"

namespace seekless::testing {
namespace {

// These tests read and sync small files a hundred thousand times, which a disk would make slow.
class TempDirsInMemory : public ::testing::Environment {
  void SetUp() override {
    if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", /*replace=*/0);
  }
};

[[maybe_unused]] const auto* const kEnvironment = ::testing::AddGlobalTestEnvironment(new TempDirsInMemory);

std::vector<uint8_t> SmallImage(int number) {
  if (number % 3 == 2) {
    const std::string flat = "P5 16 16 255 " + std::string(256, static_cast<char>(number));  // is stored compressed
    return {flat.begin(), flat.end()};
  }
  internal::Random random({static_cast<uint64_t>(number)});
  const Pixels pixels(1, {3 + number % 5, 4});
  PaintRandomPicture(random, pixels.planes());
  return number % 3 == 0 ? image::EncodeJpeg(pixels.planes(), 50) : testing::EncodePng(pixels.planes());
}

}  // namespace

FolderContents ContentsOf(const Path& folder) {
  FolderContents contents;
  for (const Path& file : FilesBelow(folder)) contents[file.lexically_relative(folder)] = ReadFile(file);
  return contents;
}

std::set<int64_t> IdsIn(const std::vector<Problem>& problems) {
  std::set<int64_t> ids;
  for (const Problem& problem : problems) {
    if (problem.id) ids.insert(*problem.id);
  }
  return ids;
}

void SmallPackTest::MakePack(int images, ConvertOptions options) {
  const int count = images + 2;
  for (int id = 0; id < count; ++id) {
    const bool empty = id == 1 || id == count - 2;
    files_.emplace_back(fmt::format("{}/{:03}.png", id < count / 2 ? "cat" : "dog", id),
                        empty ? std::vector<uint8_t>() : SmallImage(id));
    WriteFile(source_ / files_.back().first, files_.back().second);
  }
  options.sources = {source_};
  options.pack = pack_;
  Convert(options);
  original_ = ContentsOf(pack_);
  index_ = std::make_unique<format::Index>(system::FileSystem::Default(), pack_);
  if (options.max_short_side == 0) return;
  files_.resize(index_->manifest().description.id_count);  // a test may have put files of its own last
  for (const uint32_t id : index_->ids()) files_[id].second = Pack(pack_).Read(id).data;
}

format::Location SmallPackTest::RecordOf(uint32_t shard, uint32_t nth) const {
  EXPECT_LT(index_->shard_starts()[shard] + nth, index_->shard_starts()[shard + 1]);
  return index_->location(index_->shard_starts()[shard] + nth);
}

std::set<int64_t> SmallPackTest::IdsOfShard(uint32_t shard) const {
  return {index_->ids().begin() + index_->shard_starts()[shard],
          index_->ids().begin() + index_->shard_starts()[shard + 1]};
}

void SmallPackTest::Overwrite(const Path& file, uint64_t offset, format::Bytes bytes) {
  system::FileSystem::Default().Open(file, system::Access::kUpdate)->WriteAt(offset, bytes);
}

void SmallPackTest::FlipByte(const Path& file, uint64_t offset) {
  const uint8_t flipped = ReadFile(file).at(offset) ^ (1 << offset % 8);
  Overwrite(file, offset, {&flipped, 1});
}

int64_t SmallPackTest::DamageRecord(uint32_t shard, uint32_t nth) const {
  const format::Location record = RecordOf(shard, nth);
  FlipByte(Shard(shard), record.offset + record.bytes - 3);
  return record.id;
}

void SmallPackTest::ReplaceWithForeignShard(uint32_t number) const {
  const Path other = folder_ / "other";
  Convert({.sources = {source_},
           .pack = other,
           .seed = 99,
           .shard_bytes = index_->manifest().description.packing.shard_bytes,
           .force = true});
  WriteFile(Shard(number), ReadFile(other / format::ShardName(number)));
}

void SmallPackTest::PutBack(const FolderContents& contents) const {
  std::filesystem::remove_all(pack_);
  for (const auto& [name, bytes] : contents) WriteFile(pack_ / name, bytes);
}

std::set<int64_t> SmallPackTest::ReadableIds() const {
  std::set<int64_t> ids;
  try {
    const Pack pack(pack_);
    for (const int64_t id : pack.Ids()) {
      try {
        const Sample sample = pack.Read(id);
        EXPECT_EQ(std::pair(sample.path, sample.data), files_.at(id));
        EXPECT_EQ(sample.label, sample.path.starts_with("dog"));
        ids.insert(id);
      } catch (const CorruptDataError&) {
      }
    }
  } catch (const Error&) {
  }
  return ids;
}

std::set<int64_t> SmallPackTest::AllIdsBut(const std::set<int64_t>& absent) const {
  std::set<int64_t> ids(index_->ids().begin(), index_->ids().end());
  for (const int64_t id : absent) ids.erase(id);
  return ids;
}

}  // namespace seekless::testing
