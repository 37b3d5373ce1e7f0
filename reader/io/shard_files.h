#pragma once

#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "format/index.h"

namespace seekless::reader {

// Keeps a bounded number of shards open. Thread-safe.
class ShardFiles {
 public:
  explicit ShardFiles(const format::Index& index) : index_(index) {}

  // Throws IoError.
  std::shared_ptr<const format::File> Get(uint32_t shard, bool through_cache);
  // Makes the next Get open the file anew, which a stale network handle needs.
  void Forget(uint32_t shard, bool through_cache);

 private:
  const format::Index& index_;
  std::mutex mutex_;
  std::map<std::pair<uint32_t, bool>, std::shared_ptr<const format::File>> open_;
};

inline IoError ShardCutShort() { return IoError("the shard is cut short", ENODATA); }

// Whether the page cache holds all of a range. It reads nothing, or at most a page.
bool IsResident(const format::File& file, uint64_t begin, uint64_t end);

}  // namespace seekless::reader
