// Finds a sample that an append would add a second time, because its file was moved or renamed.
#pragma once

#include <span>
#include <vector>

#include "converter/growing_pack.h"

namespace seekless::converter {

// Datasets do have duplicates, so equal bytes alone are no move. The source must lack the old path, and then one of
// three things must show it: the source has other samples of the pack; the file has kept its name and changed its
// class; or every new file has the name and the bytes of an old one.
//
// `is_in_source` is by position in the pack, and empty if the source has none of its samples. Throws
// UnusableSourceError for the first move.
void RefuseMovedSamples(system::FileSystem& fs, const GrowingPack& pack, const std::vector<bool>& is_in_source,
                        std::span<const Path> new_shards);

}  // namespace seekless::converter
