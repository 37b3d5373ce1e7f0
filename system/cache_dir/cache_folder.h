#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "system/file.h"
#include "system/mutex.h"
#include "system/per_process.h"
#include "system/waiting.h"

namespace seekless::system {

// The space in a cache_dir, which processes share. Each content has a subfolder, and a ledger counts the bytes of all.
// Nothing else in the folder is counted or touched. What it makes is private, unless the user has let others write to
// the folder. Thread-safe.
class CacheFolder {
 public:
  // Takes the bytes that a writer would add, and returns how many of them it may.
  using Reserve = std::function<uint64_t(uint64_t bytes)>;

  static constexpr uint64_t kBytesToHoldAFile = kAlignment;  // what the file system itself may take for one

  // `content` is 32 hexadecimal digits. Without a limit, it is four fifths of the space that there is. Throws IoError
  // if the folder cannot be written to, unless that is for lack of space.
  CacheFolder(FileSystem& fs, const Path& folder, const std::string& content, std::optional<uint64_t> limit_bytes);

  FileSystem& fs() const { return fs_; }
  const Path& own() const { return own_; }  // this content's subfolder
  uint64_t limit_bytes() const { return limit_bytes_; }
  // Whether it was found full, or out of order, a moment ago.
  bool IsResting() const { return SteadyClock::now() < rests_until_.load(); }

  // Opens a file in the cache, or creates it, and gives it the permissions that the folder calls for.
  std::unique_ptr<File> OpenForWriting(const Path& path) const;

  // Calls `write` while no other thread or process writes. Does nothing if that takes long, and drops any IoError.
  void Write(const std::function<void(const Reserve&)>& write) const;

 private:
  struct Presence {
    Mutex mutex;
    std::unique_ptr<File> ledger SEEKLESS_GUARDED_BY(mutex);  // holds the lock that says "this content is in use"
    bool has_counted SEEKLESS_GUARDED_BY(mutex) = false;
  };

  // Makes the folders again if someone has removed them.
  std::unique_ptr<File> OpenLedger() const;
  bool AwaitTurn(const File& ledger) const;
  uint64_t ReserveIn(File& ledger, uint64_t bytes) const;
  // Counts anew, and removes other contents' files that nobody has open, until `bytes` fit. Returns the bytes in use.
  uint64_t MakeRoom(const File& ledger, uint64_t bytes) const;
  void Rest(SteadyClock::duration length) const { rests_until_ = SteadyClock::now() + length; }

  FileSystem& fs_;
  const Path folder_;
  const Path own_;
  uint64_t limit_bytes_ = 0;
  PerProcess<Presence> presence_;
  mutable std::atomic<SteadyClock::time_point> rests_until_{};
};

}  // namespace seekless::system
