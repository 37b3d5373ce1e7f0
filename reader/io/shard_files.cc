#include "reader/io/shard_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

namespace seekless::reader {
namespace {

using SharedFile = std::shared_ptr<const system::File>;

size_t DescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

// The files that the process's readers keep open. Closing may wait for a file server, so it happens outside the lock.
class KeptFiles {
 public:
  using Key = std::tuple<const ShardFiles*, uint32_t, bool>;  // the owner, the shard, and whether through the cache

  static KeptFiles& OfProcess() {
    // Never destroyed: a reading thread that is stuck in the kernel may outlive main.
    static KeptFiles* const files = new KeptFiles;
    // A child must not inherit the mutex while a thread that it lacks holds it.
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { files->mutex_.lock(); }, [] { files->mutex_.unlock(); }, [] { files->mutex_.unlock(); });
    return *files;
  }

  SharedFile Find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    by_last_use_.splice(by_last_use_.end(), by_last_use_, found->second);
    return found->second->file;
  }

  // Returns the file that is kept, which is another thread's if that came first.
  SharedFile Keep(const Key& key, const SharedFile& file, size_t capacity) {
    Entries dropped;
    const std::lock_guard lock(mutex_);
    if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second->file;
    while (!by_last_use_.empty() && by_last_use_.size() >= capacity) Move(by_last_use_.begin(), dropped);
    by_key_[key] = by_last_use_.insert(by_last_use_.end(), {key, file});
    return file;
  }

  // Returns whether there were any.
  template <typename Predicate>
  bool DropIf(Predicate is_unwanted) {
    Entries dropped;
    const std::lock_guard lock(mutex_);
    for (auto next = by_last_use_.begin(); next != by_last_use_.end();) {
      const auto entry = next++;
      if (is_unwanted(entry->key)) Move(entry, dropped);
    }
    return !dropped.empty();
  }

 private:
  struct Entry {
    Key key;
    SharedFile file;
  };
  using Entries = std::list<Entry>;

  void Move(Entries::iterator entry, Entries& to) {
    by_key_.erase(entry->key);
    to.splice(to.end(), by_last_use_, entry);
  }

  std::mutex mutex_;
  Entries by_last_use_;
  std::map<Key, Entries::iterator> by_key_;
};

}  // namespace

size_t ShardFiles::Budget() { return std::min<size_t>(DescriptorLimit() / 4, 4096); }

SharedFile ShardFiles::Get(uint32_t shard, bool through_cache) {
  const KeptFiles::Key key(this, shard, through_cache);
  if (SharedFile file = KeptFiles::OfProcess().Find(key)) return file;
  const SharedFile file = Open(shard, through_cache);
  // The kernel's own read-ahead would run on past the end of each run.
  if (through_cache) posix_fadvise(file->descriptor(), 0, 0, POSIX_FADV_RANDOM);
  // A new descriptor is the lowest that is free, so a high one means that the rest of the program needs many.
  constexpr size_t kFewFiles = 8;
  const bool scarce = static_cast<size_t>(file->descriptor()) >= DescriptorLimit() / 4 * 3;
  return KeptFiles::OfProcess().Keep(key, file, scarce ? kFewFiles : Budget());
}

SharedFile ShardFiles::Open(uint32_t shard, bool through_cache) const {
  const system::Access access = through_cache ? system::Access::kRead : system::Access::kReadUncached;
  for (bool first_try = true;; first_try = false) {
    try {
      return index_.fs().Open(index_.ShardPath(shard), access);
    } catch (const IoError& error) {
      if (error.code() != EMFILE && error.code() != ENFILE) throw;
      // Even with nothing to give back, another thread may just have made room.
      if (KeptFiles::OfProcess().DropIf([](const KeptFiles::Key&) { return true; }) || first_try) continue;
      if (error.code() == ENFILE) throw;
      throw IoError(fmt::format("{}. The rest of the program has used up the limit of {}: raise it with ulimit -n",
                                error.what(), DescriptorLimit()),
                    EMFILE);
    }
  }
}

void ShardFiles::Forget(uint32_t shard, bool through_cache) {
  const KeptFiles::Key own(this, shard, through_cache);
  KeptFiles::OfProcess().DropIf([&](const KeptFiles::Key& key) { return key == own; });
}

void ShardFiles::ForgetAll() {
  KeptFiles::OfProcess().DropIf([this](const KeptFiles::Key& key) { return std::get<0>(key) == this; });
}

}  // namespace seekless::reader
