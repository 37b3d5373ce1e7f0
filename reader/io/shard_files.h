#pragma once

#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "format/index.h"

namespace seekless::reader {

// Keeps the shards open that were used last. Thread-safe.
class ShardFiles {
 public:
  static constexpr size_t kMaxOpen = 200;  // well below the usual limit of 1024 descriptors

  explicit ShardFiles(const format::Index& index) : index_(index) {}

  // Throws IoError.
  std::shared_ptr<const format::File> Get(uint32_t shard, bool through_cache);
  // Makes the next Get open the file anew, which a stale network handle needs.
  void Forget(uint32_t shard, bool through_cache);

 private:
  struct Entry {
    std::shared_ptr<const format::File> file;
    uint64_t last_use = 0;
  };

  const format::Index& index_;
  std::mutex mutex_;
  std::map<std::pair<uint32_t, bool>, Entry> open_;
  uint64_t uses_ = 0;
};

inline IoError ShardCutShort() { return IoError("the shard is cut short", ENODATA); }

// Whether the page cache holds all of a range. It reads nothing, or at most a page.
bool IsResident(const format::File& file, uint64_t begin, uint64_t end);

}  // namespace seekless::reader
