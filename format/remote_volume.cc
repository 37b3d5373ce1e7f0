#include "format/remote_volume.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "format/limits.h"
#include "format/manifest.h"
#include "system/mutex.h"
#include "system/per_process.h"
#include "system/read_tally.h"

namespace seekless::format {
namespace {

// With chunks of 4 MiB, this many fill the read-ahead. In the time that a request takes to start, 1 MiB would arrive.
constexpr system::ReadingStyle kRemoteStyle{.parallel_reads = 32, .max_gap_bytes = 1 << 20, .is_remote = true};

// Each piece is four times as long as the one before it, while the reads go forward.
constexpr uint64_t kFirstPieceBytes = 256 << 10;
constexpr uint64_t kLongestPieceBytes = 16 << 20;

constexpr uint32_t kMostMissingShardsInARow = 4;

class RemoteVolume final : public system::Volume {
 public:
  explicit RemoteVolume(std::shared_ptr<const seekless::Store> store)
      : store_(std::move(store)), location_(store_->Name()) {}

  const Path& location() const override { return location_; }
  std::unique_ptr<system::ReadableFile> Open(std::string_view name, system::Caching caching) const override;
  std::unique_ptr<system::VolumeClient> Connect() const override;
  bool IsRemote() const override { return true; }

  // Few servers can list a folder, so this asks for one shard after another.
  std::vector<std::string> ListNames() const override {
    std::vector<std::string> names;
    for (uint32_t number = 0, missing = 0; number < kMaxShards && missing < kMostMissingShardsInARow; ++number) {
      missing = Has(ShardName(number)) ? 0 : missing + 1;
      if (missing == 0) names.push_back(ShardName(number));
    }
    return names;
  }

  system::EntryKind KindOf(std::string_view name) const override {
    if (!SizeOf(name.empty() ? ShardName(0) : name)) return system::EntryKind::kAbsent;
    return name.empty() ? system::EntryKind::kFolder : system::EntryKind::kFile;
  }

  std::optional<uint64_t> SizeOf(std::string_view name) const override {
    try {
      return Size(name);
    } catch (const IoError&) {
      return std::nullopt;
    }
  }

  // A shard's is asked for once. The manifest's must be fresh, since it shows whether the pack was replaced.
  uint64_t Size(std::string_view name) const {
    if (!IsShardName(name)) return store_->Size(name);
    KnownSizes& known = known_sizes_.Get();
    system::MutexLock lock(known.mutex);
    if (const auto found = known.by_name.find(name); found != known.by_name.end()) return found->second;
    lock.Unlock();
    const uint64_t bytes = store_->Size(name);
    lock.Lock();
    known.by_name.emplace(name, bytes);
    return bytes;
  }

  size_t Read(std::string_view name, uint64_t offset, std::span<uint8_t> out) const {
    const size_t bytes = out.empty() ? 0 : std::min(store_->Read(name, offset, out), out.size());
    system::ReadTally::OfThisThread().network_bytes += bytes;
    return bytes;
  }

 private:
  struct KnownSizes {
    system::Mutex mutex;
    std::map<std::string, uint64_t, std::less<>> by_name SEEKLESS_GUARDED_BY(mutex);
  };

  const std::shared_ptr<const seekless::Store> store_;
  const Path location_;
  system::PerProcess<KnownSizes> known_sizes_;
};

// Opening it costs no request, so a missing one shows only when it is used.
class RemoteShard final : public system::ReadableFile {
 public:
  RemoteShard(const RemoteVolume& volume, std::string_view name) : volume_(volume), name_(name) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override { return volume_.Read(name_, offset, out); }
  uint64_t Size() const override {
    try {
      return volume_.Size(name_);
    } catch (const IoError& error) {
      if (error.code() != ENOENT) throw;
    }
    // A question about a size may be a mere look for a file, so a store believes a refusal of it sooner than of a read.
    uint8_t first = 0;
    ReadAt(0, {&first, 1});
    return volume_.Size(name_);
  }
  bool Distrust(uint64_t /*offset*/, uint64_t /*bytes*/) const override { return true; }

 private:
  const RemoteVolume& volume_;
  const std::string name_;
};

class FileInPieces final : public system::ReadableFile {
 public:
  FileInPieces(const RemoteVolume& volume, std::string_view name)
      : volume_(volume), name_(name), size_(volume.Size(name)) {}

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
    size_t done = 0;
    while (done < out.size() && offset + done < size_) {
      const std::shared_ptr<const Piece> piece = PieceAt(offset + done, out.size() - done);
      const Bytes bytes = Bytes(piece->bytes).subspan(offset + done - piece->offset);
      if (bytes.empty()) break;  // the file has shrunk
      const size_t count = std::min(bytes.size(), out.size() - done);
      std::copy_n(bytes.data(), count, out.data() + done);
      done += count;
    }
    return done;
  }

  uint64_t Size() const override { return size_; }

  bool Distrust(uint64_t /*offset*/, uint64_t /*bytes*/) const override {
    latest_.Get().Set(std::make_shared<Piece>());
    return true;
  }

 private:
  struct Piece {
    uint64_t offset = 0;
    std::vector<uint8_t> bytes;
  };

  class Latest {
   public:
    std::shared_ptr<const Piece> Get() {
      const system::MutexLock lock(mutex_);
      return piece_;
    }
    void Set(std::shared_ptr<const Piece> piece) {
      const system::MutexLock lock(mutex_);
      piece_ = std::move(piece);
    }

   private:
    system::Mutex mutex_;
    std::shared_ptr<const Piece> piece_ SEEKLESS_GUARDED_BY(mutex_) = std::make_shared<Piece>();
  };

  std::shared_ptr<const Piece> PieceAt(uint64_t offset, uint64_t wanted_bytes) const {
    std::shared_ptr<const Piece> last = latest_.Get().Get();
    const uint64_t ahead = offset - last->offset;  // huge if it is behind
    if (ahead < last->bytes.size()) return last;
    const uint64_t grown = ahead < 2 * last->bytes.size() ? 4 * last->bytes.size() : 0;
    const uint64_t bytes = std::clamp(std::max(grown, wanted_bytes), kFirstPieceBytes, kLongestPieceBytes);
    auto piece = std::make_shared<Piece>(Piece{offset, std::vector<uint8_t>(std::min(bytes, size_ - offset))});
    piece->bytes.resize(volume_.Read(name_, offset, piece->bytes));
    latest_.Get().Set(piece);
    return piece;
  }

  const RemoteVolume& volume_;
  const std::string name_;
  const uint64_t size_;
  system::PerProcess<Latest> latest_;
};

class RemoteClient final : public system::VolumeClient {
 public:
  explicit RemoteClient(const RemoteVolume& volume) : volume_(volume) {}

  // One for all volumes, so that a reader of many packs has no more requests in flight than a reader of one.
  system::Medium& MediumOf(std::string_view /*name*/) override {
    static auto* const network = new system::Medium(kRemoteStyle);  // never destroyed: a thread may outlive main
    return *network;
  }
  std::shared_ptr<const system::ReadableFile> Get(std::string_view name, system::Caching caching) override {
    return volume_.Open(name, caching);
  }
  void Forget(std::string_view /*name*/, system::Caching /*caching*/) override {}
  void ForgetAll() override {}

 private:
  const RemoteVolume& volume_;
};

std::unique_ptr<system::ReadableFile> RemoteVolume::Open(std::string_view name, system::Caching /*caching*/) const {
  if (IsShardName(name)) return std::make_unique<RemoteShard>(*this, name);
  return std::make_unique<FileInPieces>(*this, name);
}

std::unique_ptr<system::VolumeClient> RemoteVolume::Connect() const { return std::make_unique<RemoteClient>(*this); }

}  // namespace

std::shared_ptr<const system::Volume> MakeRemoteVolume(std::shared_ptr<const Store> store) {
  if (!store) throw UsageError("the store is null");
  return std::make_shared<RemoteVolume>(std::move(store));
}

}  // namespace seekless::format
