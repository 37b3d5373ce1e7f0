#pragma once

#include <map>
#include <string>
#include <string_view>

#include "system/mutex.h"

namespace seekless::system {

// What a server's earlier answers have shown about each file of a pack. Thread-safe.
class FileNotes {
 public:
  struct Note {
    std::string target;       // where its redirects led, if there were any. It may hold a secret.
    bool is_lacking = false;  // a read was refused or came short, try after try
  };

  Note Of(std::string_view file) const {
    const MutexLock lock(mutex_);
    const auto found = notes_.find(file);
    return found == notes_.end() ? Note() : found->second;
  }

  void Set(std::string_view file, Note note) {
    const MutexLock lock(mutex_);
    notes_.insert_or_assign(std::string(file), std::move(note));
  }

 private:
  mutable Mutex mutex_;
  std::map<std::string, Note, std::less<>> notes_ SEEKLESS_GUARDED_BY(mutex_);
};

}  // namespace seekless::system
