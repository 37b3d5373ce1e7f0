// Local files. Tests wrap these classes to fill the disk, fail a read or a sync, or lose unsynced data.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "seekless/error.h"
#include "system/byte_locks.h"
#include "system/disk.h"
#include "system/page_cache.h"
#include "system/volume.h"

namespace seekless::system {

// An open file. Methods are thread-safe, and throw IoError with the file's name.
class File : public ReadableFile {
 public:
  virtual void WriteAt(uint64_t offset, std::span<const uint8_t> bytes) = 0;
  virtual void Truncate(uint64_t bytes) = 0;
  // Reserves space in few extents without changing the size. Does nothing where the file system cannot.
  virtual void Preallocate(uint64_t bytes) = 0;
  virtual void Sync() = 0;

  const PageCache& cache() const override = 0;
  virtual ByteLocks locks() const = 0;
  virtual Disk disk() const = 0;
  // Whether the process had used up most of its descriptors when this file was opened.
  virtual bool DescriptorsWereScarce() const = 0;
};

enum class Access {
  kRead,
  // Past the page cache: O_DIRECT where a real read shows that it works, else buffered reads that are then dropped.
  // The offset, length and address of each read are multiples of kAlignment.
  kReadUncached,
  kCreate,  // read and write; created, or emptied
  kUpdate,  // read and write; created, or kept as it is
};

constexpr Access AccessFor(Caching caching) {
  return caching == Caching::kKeep ? Access::kRead : Access::kReadUncached;
}

// Methods throw IoError with the path.
class FileSystem {
 public:
  static FileSystem& Default();

  virtual ~FileSystem() = default;

  // Refuses what is not a regular file.
  virtual std::unique_ptr<File> Open(const Path& path, Access access) = 0;
  // Replaces a file or an empty folder at `to`.
  virtual void Rename(const Path& from, const Path& to) = 0;
  // Removes a file or an empty folder, if it exists.
  virtual void Remove(const Path& path) = 0;
  // Creates a folder, unless it exists.
  virtual void CreateDirectory(const Path& path) = 0;
  // Makes the folder's creations, renames and removals durable.
  virtual void SyncDirectory(const Path& path) = 0;
  // Whether several threads may read and write in the folder at once, and are known to cause no seeks.
  virtual bool TakesParallelIo(const Path& /*folder*/) const { return false; }
};

// As openat, but a FIFO in a file's place does not hang it. It does wait for a file server to give up its lease.
int OpenUnlessFifo(int folder, const char* path, int flags);

// Throws UsageError for a URL, which would otherwise be taken for a local folder with a colon in its name.
void RefuseUrl(const Path& path);
// RefuseUrl, for a folder that is about to be created. It also refuses a ~ that no shell has expanded.
void RefuseMistakenTarget(const Path& path);

// How many files the process may have open.
size_t DescriptorLimit();

// Throws CorruptDataError, with the cause alone and before allocating, where the range leaves the file.
std::vector<uint8_t> ReadExactly(const ReadableFile& file, uint64_t offset, uint64_t bytes);

// After a crash, `path` has its old contents or the new ones. Goes through `path` + ".tmp".
void ReplaceFile(FileSystem& fs, const Path& path, std::span<const uint8_t> bytes);

// The names in a folder, sorted.
std::vector<std::string> ListNames(const Path& folder);

// Whether the medium lost the data, as opposed to a request that was refused.
bool IsMediaError(const IoError& error);

// Throws IoError: "cannot `action` `path`: the text of `code`".
[[noreturn]] void ThrowIoError(std::string_view action, const Path& path, int code);

}  // namespace seekless::system
