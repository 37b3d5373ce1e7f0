#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "system/file.h"

namespace seekless::system {

struct CacheSettings {
  Path folder;
  std::optional<uint64_t> limit_bytes;
  std::string content;                                 // 32 hexadecimal digits that change whenever the files do
  std::map<std::string, uint64_t, std::less<>> files;  // the lengths of those to keep
};

// `origin` with a folder in front, which keeps what is read until it is full and never gives that up for other parts of
// the same files. Under shuffled epochs the hits are then the kept share, where LRU would give few.
//
// Throws IoError if the folder cannot be used. Any later trouble with it only costs speed.
std::shared_ptr<const Volume> MakeCachedVolume(FileSystem& fs, std::shared_ptr<const Volume> origin,
                                               CacheSettings settings);

}  // namespace seekless::system
