#pragma once

#include <cerrno>
#include <cstdint>
#include <memory>

#include "format/index.h"
#include "system/volume.h"

namespace seekless::reader {

// One reader's StoreClient, by shard number.
class ShardFiles {
 public:
  explicit ShardFiles(const format::Index& index) : client_(index.volume().Connect()) {}

  system::Medium& MediumOf(uint32_t shard) { return client_->MediumOf(format::ShardName(shard)); }
  std::shared_ptr<const system::ReadableFile> Get(uint32_t shard, system::Caching caching) {
    return client_->Get(format::ShardName(shard), caching);
  }
  void Forget(uint32_t shard, system::Caching caching) { client_->Forget(format::ShardName(shard), caching); }
  void ForgetAll() { client_->ForgetAll(); }
  bool IsInCacheDir(uint32_t shard, uint64_t begin, uint64_t end) {
    return client_->IsInCacheDir(format::ShardName(shard), begin, end);
  }

 private:
  std::unique_ptr<system::VolumeClient> client_;
};

inline IoError ShardCutShort() { return IoError("the shard is cut short", ENODATA); }

}  // namespace seekless::reader
