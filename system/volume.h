// The seam through which every pack is read: its files by name, wherever they are kept, and how they like to be read.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "seekless/error.h"

namespace seekless {
using Path = std::filesystem::path;
}

namespace seekless::system {

// Of reads that bypass the cache, and of a shard's length.
inline constexpr uint64_t kAlignment = 4096;

constexpr uint64_t AlignDown(uint64_t n) { return n / kAlignment * kAlignment; }
constexpr uint64_t AlignUp(uint64_t n) { return AlignDown(n + kAlignment - 1); }

enum class Caching {
  kKeep,    // the bytes will be wanted again
  kBypass,  // they will not. The offset, length and address of each read are multiples of kAlignment.
};

enum class Residency {
  kWhole,
  kNotWhole,
  kNotWholeAndSought,  // finding that out took a read from the medium
};

// The cache in front of one open file. This base class stands for having none. Thread-safe.
class FileCache {
 public:
  virtual ~FileCache() = default;

  // Whether reads go around it. One that was asked to step aside may be unable to.
  virtual bool IsBypassed() const { return true; }
  // Whether a hit never waits for another machine.
  virtual bool IsLocal() const { return false; }
  virtual Residency ResidencyOf(uint64_t /*begin*/, uint64_t /*end*/) const { return Residency::kNotWhole; }
  // Whether this thread's last read, which took `elapsed`, was a miss.
  virtual bool WasMiss(std::chrono::nanoseconds /*elapsed*/) const { return false; }
  // Starts to load a range, and does not wait.
  virtual void Prefetch(uint64_t /*begin*/, uint64_t /*end*/) const {}
  // Forgets a range, but not what is still to be written.
  virtual void Drop(uint64_t /*offset*/, uint64_t /*bytes*/) const {}
};

// Methods are thread-safe, and throw IoError with the file's name.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  // Returns the bytes read, which are fewer than asked only at the end of the file.
  virtual size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const = 0;
  virtual uint64_t Size() const = 0;
  virtual const FileCache& cache() const {
    static const auto* const none = new FileCache;  // never destroyed: a stuck reading thread may outlive main
    return *none;
  }
  // For bytes that failed a checksum. Returns whether reading them again from this object may give others, because
  // they came over a network or from a copy.
  virtual bool Distrust(uint64_t /*offset*/, uint64_t /*bytes*/) const { return false; }
};

// A failure that the volume has already retried for as long as that makes sense.
class PersistentError : public IoError {
 public:
  using IoError::IoError;
};

struct ReadingStyle {
  int parallel_reads = 8;
  uint64_t max_gap_bytes = 64 << 10;  // reading through a gap up to this long is cheaper than another request
  bool in_turns = false;              // one thread reads, a long run at a time, within Medium::TakeTurn
  bool is_remote = false;             // each read is a request, and passes through no page cache
};

// A disk or a server: what the reads of its files compete for.
class Medium {
 public:
  explicit Medium(ReadingStyle style = {}, std::string name = {}) : style_(style), name_(std::move(name)) {}
  virtual ~Medium() = default;

  // Volumes that give a medium the same name share it, unless that is empty.
  const std::string& name() const { return name_; }
  // It may change as the medium is measured. Thread-safe.
  virtual ReadingStyle style() const { return style_; }
  // Calls `read` when no other reader has the medium, or once `cancelled` is set. `read` returns how many bytes it
  // got with Caching::kBypass.
  virtual void TakeTurn(const std::atomic<bool>& /*cancelled*/, const std::function<uint64_t()>& read) { read(); }

 private:
  ReadingStyle style_;
  std::string name_;
};

// What one reader holds of a volume from read to read, such as open files or connections.
class VolumeClient {
 public:
  virtual ~VolumeClient() = default;

  // Files on one medium get the same object, which lasts as long as the client. Call it from one thread.
  virtual Medium& MediumOf(std::string_view name) = 0;

  // The rest is thread-safe.

  // As Volume::Open, but cheap to call for every read. The volume decides how many files stay open.
  virtual std::shared_ptr<const ReadableFile> Get(std::string_view name, Caching caching) = 0;
  // Makes the next Get open the file anew, which a stale network handle needs.
  virtual void Forget(std::string_view name, Caching caching) = 0;
  // Each file closes once no read is using it.
  virtual void ForgetAll() = 0;
  // Whether a cache folder holds the range, so that reading it needs no place in the medium's queue.
  virtual bool IsInCacheDir(std::string_view /*name*/, uint64_t /*begin*/, uint64_t /*end*/) { return false; }
};

enum class EntryKind { kAbsent, kFile, kFolder, kBrokenLink };

// Thread-safe. A failure is an IoError whose code tells what kind it is: ENOENT for a file that is not there, and one
// that IsMediaError accepts for bytes that are lost.
class Volume {
 public:
  virtual ~Volume() = default;

  // What messages call the volume. With a file's name appended, it is what they call that file.
  virtual const Path& location() const = 0;
  virtual std::unique_ptr<ReadableFile> Open(std::string_view name, Caching caching) const = 0;
  // The client must not outlive the volume.
  virtual std::unique_ptr<VolumeClient> Connect() const = 0;
  // Sorted. Only the verifier asks.
  virtual std::vector<std::string> ListNames() const = 0;

  // These two open nothing and throw nothing. The empty name stands for the volume itself.
  virtual EntryKind KindOf(std::string_view name) const = 0;
  virtual std::optional<uint64_t> SizeOf(std::string_view name) const = 0;

  // Whether any of its reads may be a request to a server.
  virtual bool IsRemote() const { return false; }
  // How much of a remote volume a cache folder may hold.
  virtual uint64_t CacheDirBytes() const { return 0; }

  bool Has(std::string_view name) const {
    const EntryKind kind = KindOf(name);
    return kind == EntryKind::kFile || kind == EntryKind::kFolder;
  }
};

}  // namespace seekless::system
