#include "system/cache_dir/cached_volume.h"

#include <algorithm>
#include <utility>

#include "system/cache_dir/partial_copy.h"
#include "system/read_tally.h"

namespace seekless::system {
namespace {

// Fewer held blocks than this, between missing ones, are not worth a second request.
constexpr size_t kLeastBlocksBetweenFetches = 64;

class CachedVolume final : public Volume {
 public:
  CachedVolume(FileSystem& fs, std::shared_ptr<const Volume> origin, CacheSettings settings)
      : origin_(std::move(origin)),
        folder_(fs, settings.folder, settings.content, settings.limit_bytes),
        files_(std::move(settings.files)) {
    std::erase_if(files_, [](const auto& file) {
      return file.second > PartialCopy::kMostFileBytes || file.second % kAlignment != 0;
    });
    uint64_t bytes = 0;
    for (const auto& [name, file_bytes] : files_) bytes += file_bytes;
    has_room_for_all_ = bytes <= folder_.limit_bytes();
  }

  const Path& location() const override { return origin_->location(); }
  std::unique_ptr<ReadableFile> Open(std::string_view name, Caching caching) const override {
    std::unique_ptr<ReadableFile> file = origin_->Open(name, caching);
    return Keeps(name) ? Wrap(std::move(file), name, caching) : std::move(file);
  }
  std::unique_ptr<VolumeClient> Connect() const override;
  std::vector<std::string> ListNames() const override { return origin_->ListNames(); }
  EntryKind KindOf(std::string_view name) const override { return origin_->KindOf(name); }
  std::optional<uint64_t> SizeOf(std::string_view name) const override { return origin_->SizeOf(name); }
  bool IsRemote() const override { return origin_->IsRemote(); }
  uint64_t CacheDirBytes() const override { return folder_.limit_bytes(); }

  bool Keeps(std::string_view name) const { return files_.contains(name); }
  // These three are for a name that it keeps.
  uint64_t LengthOf(std::string_view name) const { return files_.find(name)->second; }
  PartialCopy CopyOf(std::string_view name) const { return {folder_, name, LengthOf(name)}; }
  std::unique_ptr<ReadableFile> Wrap(std::shared_ptr<const ReadableFile> file, std::string_view name,
                                     Caching caching) const;

  // What the page cache keeps of a local origin needs no second copy. So once a reader shows that there are other
  // bytes, scarce room is left to those.
  bool ShouldKeep(Caching caching) const {
    if (caching == Caching::kBypass) has_bypassed_ = true;
    return caching == Caching::kBypass || !has_bypassed_ || has_room_for_all_ || IsRemote();
  }

 private:
  const std::shared_ptr<const Volume> origin_;
  const CacheFolder folder_;
  std::map<std::string, uint64_t, std::less<>> files_;
  bool has_room_for_all_ = false;
  mutable std::atomic<bool> has_bypassed_ = false;
};

// As a FileCache it is the origin's, but never local: its reads are too costly to make one for each record.
class CachedFile final : public ReadableFile, private FileCache {
 public:
  CachedFile(const CachedVolume& volume, std::shared_ptr<const ReadableFile> origin, std::string_view name,
             Caching caching)
      : volume_(volume),
        origin_(std::move(origin)),
        copy_(volume.CopyOf(name)),
        size_(volume.LengthOf(name)),
        caching_(caching) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
    if (offset >= size_) return 0;
    out = out.first(std::min<uint64_t>(out.size(), size_ - offset));
    const uint64_t lead = offset - AlignDown(offset);
    if (lead == 0 && out.size() % kAlignment == 0) return ReadBlocks(offset, out);
    std::vector<uint8_t> blocks(AlignUp(lead + out.size()));
    const size_t got = std::min(std::max<size_t>(ReadBlocks(offset - lead, blocks), lead) - lead, out.size());
    std::copy_n(blocks.data() + lead, got, out.data());
    return got;
  }

  uint64_t Size() const override { return size_; }
  const FileCache& cache() const override { return *this; }

  bool Distrust(uint64_t /*offset*/, uint64_t /*bytes*/) const override {
    is_distrusted_ = true;
    return true;
  }

 private:
  bool IsBypassed() const override { return origin_->cache().IsBypassed(); }
  Residency ResidencyOf(uint64_t begin, uint64_t end) const override {
    return origin_->cache().ResidencyOf(begin, end);
  }

  size_t ReadBlocks(uint64_t offset, std::span<uint8_t> out) const {
    const bool should_keep = volume_.ShouldKeep(caching_);
    std::vector<PartialCopy::Slot> slots(out.size() / kAlignment, PartialCopy::kNotHeld);
    if (!is_distrusted_) slots = copy_.SlotsOf(offset, out.size());
    for (size_t first = 0, end = 0; first < slots.size(); first = end) {
      end = EndOfPiece(slots, first);
      const uint64_t at = offset + first * kAlignment;
      const std::span<uint8_t> piece = out.subspan(first * kAlignment, (end - first) * kAlignment);
      const bool is_held = slots[first] != PartialCopy::kNotHeld;
      if (is_held && copy_.Read(slots[first], piece, caching_)) {
        ReadTally::OfThisThread().cache_dir_bytes += piece.size();
        continue;
      }
      if (const size_t got = origin_->ReadAt(at, piece); got < piece.size()) return first * kAlignment + got;
      const bool is_spoilt = is_held || is_distrusted_;
      if (should_keep || is_spoilt) copy_.Add(at, piece, is_spoilt);
    }
    return out.size();
  }

  // Of the blocks that one read can serve, from the copy or from the origin.
  static size_t EndOfPiece(std::span<const PartialCopy::Slot> slots, size_t first) {
    size_t end = first + 1;
    if (slots[first] != PartialCopy::kNotHeld) {
      while (end < slots.size() && slots[end] == slots[end - 1] + 1) ++end;
      return end;
    }
    for (size_t block = end; block < std::min(slots.size(), end + kLeastBlocksBetweenFetches); ++block) {
      if (slots[block] == PartialCopy::kNotHeld) end = block + 1;
    }
    return end;
  }

  const CachedVolume& volume_;
  const std::shared_ptr<const ReadableFile> origin_;
  const PartialCopy copy_;
  const uint64_t size_;
  const Caching caching_;
  mutable std::atomic<bool> is_distrusted_ = false;  // then this opening reads only the origin, and mends the copy
};

class CachedClient final : public VolumeClient {
 public:
  CachedClient(const CachedVolume& volume, std::unique_ptr<VolumeClient> origin)
      : volume_(volume), origin_(std::move(origin)) {}

  Medium& MediumOf(std::string_view name) override { return origin_->MediumOf(name); }
  std::shared_ptr<const ReadableFile> Get(std::string_view name, Caching caching) override {
    std::shared_ptr<const ReadableFile> file = origin_->Get(name, caching);
    return volume_.Keeps(name) ? volume_.Wrap(std::move(file), name, caching) : std::move(file);
  }
  void Forget(std::string_view name, Caching caching) override { origin_->Forget(name, caching); }
  void ForgetAll() override { origin_->ForgetAll(); }

  bool IsInCacheDir(std::string_view name, uint64_t begin, uint64_t end) override {
    if (!volume_.Keeps(name) || end > volume_.LengthOf(name)) return false;
    const auto slots = volume_.CopyOf(name).SlotsOf(AlignDown(begin), AlignUp(end) - AlignDown(begin));
    return std::ranges::count(slots, PartialCopy::kNotHeld) == 0;
  }

 private:
  const CachedVolume& volume_;
  const std::unique_ptr<VolumeClient> origin_;
};

std::unique_ptr<VolumeClient> CachedVolume::Connect() const {
  return std::make_unique<CachedClient>(*this, origin_->Connect());
}

std::unique_ptr<ReadableFile> CachedVolume::Wrap(std::shared_ptr<const ReadableFile> file, std::string_view name,
                                                 Caching caching) const {
  return std::make_unique<CachedFile>(*this, std::move(file), name, caching);
}

}  // namespace

std::shared_ptr<const Volume> MakeCachedVolume(FileSystem& fs, std::shared_ptr<const Volume> origin,
                                               CacheSettings settings) {
  RefuseMistakenTarget(settings.folder);
  return std::make_shared<CachedVolume>(fs, std::move(origin), std::move(settings));
}

}  // namespace seekless::system
