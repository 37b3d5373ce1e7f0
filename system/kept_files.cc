#include "system/kept_files.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "system/mutex.h"

namespace seekless::system {
namespace {

using SharedFile = std::shared_ptr<const File>;

// The files that the process's readers keep open. Closing may wait for a file server, so it happens outside the lock.
class KeptByProcess {
 public:
  using Key = std::tuple<const KeptFiles*, std::string, Caching>;  // the owner, and what it asked for

  static KeptByProcess& Instance() {
    // Never destroyed: a reading thread that is stuck in the kernel may outlive main.
    static KeptByProcess* const files = new KeptByProcess;
    // A child must not inherit the mutex while a thread that it lacks holds it.
    const auto lock = []() SEEKLESS_UNCHECKED_LOCKING { files->mutex_.Lock(); };
    const auto unlock = []() SEEKLESS_UNCHECKED_LOCKING { files->mutex_.Unlock(); };
    [[maybe_unused]] static const int registered = pthread_atfork(lock, unlock, unlock);
    return *files;
  }

  SharedFile Find(const Key& key) {
    const MutexLock lock(mutex_);
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    by_last_use_.splice(by_last_use_.end(), by_last_use_, found->second);
    return found->second->file;
  }

  // Returns the file that is kept, which is another thread's if that came first.
  SharedFile Keep(const Key& key, const SharedFile& file, size_t capacity) {
    Entries dropped;
    const MutexLock lock(mutex_);
    if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second->file;
    while (!by_last_use_.empty() && by_last_use_.size() >= capacity) Move(by_last_use_.begin(), dropped);
    by_key_[key] = by_last_use_.insert(by_last_use_.end(), {key, file});
    return file;
  }

  // Returns whether there were any.
  template <typename Predicate>
  bool DropIf(Predicate is_unwanted) {
    Entries dropped;
    const MutexLock lock(mutex_);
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

  void Move(Entries::iterator entry, Entries& to) SEEKLESS_REQUIRES(mutex_) {
    by_key_.erase(entry->key);
    to.splice(to.end(), by_last_use_, entry);
  }

  Mutex mutex_;
  Entries by_last_use_ SEEKLESS_GUARDED_BY(mutex_);
  std::map<Key, Entries::iterator> by_key_ SEEKLESS_GUARDED_BY(mutex_);
};

}  // namespace

SharedFile KeptFiles::Get(std::string_view name, Caching caching) {
  const KeptByProcess::Key key(this, name, caching);
  if (SharedFile file = KeptByProcess::Instance().Find(key)) return file;
  const SharedFile file = Open(name, caching);
  // The kernel's own read-ahead would run on past the end of each run.
  if (caching == Caching::kKeep) file->cache().StopReadAhead();
  constexpr size_t kFewFiles = 8;
  constexpr size_t kMostFiles = 4096;
  const size_t budget = file->DescriptorsWereScarce() ? kFewFiles : std::min(DescriptorLimit() / 4, kMostFiles);
  return KeptByProcess::Instance().Keep(key, file, budget);
}

SharedFile KeptFiles::Open(std::string_view name, Caching caching) const {
  for (bool first_try = true;; first_try = false) {
    try {
      return fs_.Open(folder_ / name, AccessFor(caching));
    } catch (const IoError& error) {
      if (error.code() != EMFILE && error.code() != ENFILE) throw;
      // Even with nothing to give back, another thread may just have made room.
      if (KeptByProcess::Instance().DropIf([](const KeptByProcess::Key&) { return true; }) || first_try) continue;
      if (error.code() == ENFILE) throw;
      throw IoError(fmt::format("{}. The rest of the program has used up the limit of {}: raise it with ulimit -n",
                                error.what(), DescriptorLimit()),
                    EMFILE);
    }
  }
}

void KeptFiles::Forget(std::string_view name, Caching caching) {
  const KeptByProcess::Key own(this, name, caching);
  KeptByProcess::Instance().DropIf([&](const KeptByProcess::Key& key) { return key == own; });
}

void KeptFiles::ForgetAll() {
  KeptByProcess::Instance().DropIf([this](const KeptByProcess::Key& key) { return std::get<0>(key) == this; });
}

}  // namespace seekless::system
