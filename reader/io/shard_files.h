#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "format/index.h"

namespace seekless::reader {

// One reader's open shards. All the readers of a process share one budget of descriptors, and the files that were used
// last stay open. Thread-safe.
class ShardFiles {
 public:
  // How many files the readers keep open between them: a quarter of the process's limit.
  static size_t Budget();

  explicit ShardFiles(const format::Index& index) : index_(index) {}
  ShardFiles(const ShardFiles&) = delete;
  ~ShardFiles() { ForgetAll(); }

  // Throws IoError.
  std::shared_ptr<const system::File> Get(uint32_t shard, bool through_cache);
  // Makes the next Get open the file anew, which a stale network handle needs.
  void Forget(uint32_t shard, bool through_cache);
  // Each file closes once no read is using it.
  void ForgetAll();

 private:
  std::shared_ptr<const system::File> Open(uint32_t shard, bool through_cache) const;

  const format::Index& index_;
};

inline IoError ShardCutShort() { return IoError("the shard is cut short", ENODATA); }

}  // namespace seekless::reader
