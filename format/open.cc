#include "format/open.h"

#include <utility>

#include "format/remote_volume.h"
#include "system/cache_dir/cached_volume.h"
#include "system/remote/http_store.h"

namespace seekless::format {
namespace {

std::shared_ptr<Index> FetchIndex(const std::shared_ptr<const system::Volume>& volume) {
  for (int fetches = 1;; ++fetches) {
    try {
      return std::make_shared<Index>(volume);
    } catch (const CorruptDataError&) {
      if (fetches == kFetchesBeforeDamage) throw;
    }
  }
}

std::shared_ptr<const Index> WithCacheDir(std::shared_ptr<Index> index, const PackOptions& options) {
  if (options.cache_dir.empty()) {
    if (options.cache_dir_bytes) throw UsageError("cache_dir_bytes needs a cache_dir");
    return index;
  }
  const Manifest& manifest = index->manifest();
  system::CacheSettings settings{options.cache_dir, options.cache_dir_bytes, manifest.Fingerprint().Hex()};
  for (size_t shard = 0; shard < manifest.shards.size(); ++shard) {
    settings.files[ShardName(shard)] = manifest.shards[shard].bytes;
  }
  index->WrapVolume([&](std::shared_ptr<const system::Volume> origin) {
    return system::MakeCachedVolume(system::FileSystem::Default(), std::move(origin), std::move(settings));
  });
  return index;
}

}  // namespace

std::shared_ptr<const system::Volume> VolumeAtUrl(const Path& url) {
  return MakeRemoteVolume(system::MakeHttpStore(system::ParseUrl(url.native())));
}

std::shared_ptr<const Index> OpenIndex(const Path& location, const PackOptions& options) {
  if (system::IsUrl(location)) return WithCacheDir(FetchIndex(VolumeAtUrl(location)), options);
  return WithCacheDir(std::make_shared<Index>(system::FileSystem::Default(), location), options);
}

std::shared_ptr<const Index> OpenIndex(std::shared_ptr<const Store> store, const PackOptions& options) {
  return WithCacheDir(FetchIndex(MakeRemoteVolume(std::move(store))), options);
}

}  // namespace seekless::format
