#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "system/file.h"

namespace seekless::system {

// The files of a folder that one reader keeps open. All the readers of a process share one budget, a quarter of its
// limit of descriptors, and the files that were used last stay open. The methods are StoreClient's. Thread-safe.
class KeptFiles {
 public:
  KeptFiles(FileSystem& fs, Path folder) : fs_(fs), folder_(std::move(folder)) {}
  KeptFiles(const KeptFiles&) = delete;
  ~KeptFiles() { ForgetAll(); }

  std::shared_ptr<const File> Get(std::string_view name, Caching caching);
  void Forget(std::string_view name, Caching caching);
  void ForgetAll();

 private:
  std::shared_ptr<const File> Open(std::string_view name, Caching caching) const;

  FileSystem& fs_;
  Path folder_;
};

}  // namespace seekless::system
