// The folder that is to hold the pack. Only a pack's own files are ever replaced or removed in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/manifest.h"
#include "system/file.h"

namespace seekless::converter {

// The folder, inside the pack's, that holds all unfinished work.
inline constexpr std::string_view kWorkFolderName = "seekless-unfinished";

class PackExistsError : public Error {
 public:
  explicit PackExistsError(const Path& pack);
};

// Throws Error unless `pack` is absent, empty, unfinished, or a pack that `force` allows to replace.
void CheckTarget(system::FileSystem& fs, const Path& pack, bool force);

// Also for one that is damaged or unfinished, whose samples must not be passed over in silence.
bool IsPack(system::FileSystem& fs, const Path& source);

// Creates the folder and those above it, durably.
void CreateFolders(system::FileSystem& fs, const Path& folder);

// The space that unfinished work may still take, and the space that it has taken, in sum.
uint64_t SpaceForWork(const Path& pack);

// The name of a finished shard in the work folder. With its digest in the name, one rename records all of it.
std::string StagedShardName(uint32_t number, const format::Digest& digest);

// Moves the whole pack in the work folder into place, its manifest last, and removes what is left of an earlier pack.
// During an append the folder opens as a pack throughout, and the last few versions of its manifest and index stay.
// It can be repeated after an interruption.
void Publish(system::FileSystem& fs, const Path& pack);

}  // namespace seekless::converter
