// What a conversion reports. The counts come from what is on the disk, so they cover earlier runs and other parts too.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/catalog.h"
#include "format/shard.h"
#include "seekless/convert.h"
#include "system/file.h"

namespace seekless::converter {

struct FinishedShard {
  uint64_t bytes = 0;
  format::ShardTail tail;
};

// Throws Error, naming the file, if it is damaged.
FinishedShard ReadFinishedShard(system::FileSystem& fs, const Path& path);

ConvertResult SummarizeCatalog(const Catalog& catalog);

// Each adds to `result`.
void SummarizeShards(system::FileSystem& fs, const std::vector<Path>& paths, ConvertResult& result);
void SummarizePack(system::FileSystem& fs, const Path& pack, ConvertResult& result);
// After SummarizePack.
void SummarizeAppend(const format::Manifest& before, ConvertResult& result);

// Throws Error, with the first few causes.
[[noreturn]] void FailWithoutSamples(const std::vector<RejectedFile>& files, const std::string& sources_name,
                                     bool is_append);

}  // namespace seekless::converter
