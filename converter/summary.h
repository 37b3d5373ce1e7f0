// What a conversion reports. The counts come from what is on the disk, so they cover earlier runs and other parts too.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/catalog.h"
#include "format/file.h"
#include "format/shard.h"
#include "seekless/convert.h"

namespace seekless::converter {

struct FinishedShard {
  uint64_t bytes = 0;
  format::ShardTail tail;
};

// Throws Error, naming the file, if it is damaged.
FinishedShard ReadFinishedShard(format::FileSystem& fs, const format::Path& path);

ConvertResult SummarizeCatalog(const Catalog& catalog);

// Each adds to `result`.
void SummarizeShards(format::FileSystem& fs, const std::vector<format::Path>& paths, ConvertResult& result);
void SummarizePack(format::FileSystem& fs, const format::Path& pack, ConvertResult& result);

// Throws Error, with the first few causes.
[[noreturn]] void FailWithoutSamples(const std::vector<RejectedFile>& files, const std::string& sources_name);

}  // namespace seekless::converter
