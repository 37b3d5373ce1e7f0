// Gives mutated files valid checksums, so that a fuzzer reaches the code behind them.
#pragma once

#include <string>

#include "format/manifest.h"
#include "format/table.h"
#include "tests/fuzz/harness.h"

namespace seekless::fuzz {

// Recomputes the checksums of every stamp, block and record in a shard or an index.
Buffer Reseal(Bytes file, const format::Digest& lineage);
std::string ResealManifest(Bytes text);

// A small pack of one shard. Its blocks are stored as they are, where mutations can get at the values, or compressed.
struct SeedPack {
  explicit SeedPack(bool compressed_blocks = false);

  void Write(const Path& folder) const;

  format::Manifest manifest;
  Buffer shard;
  Buffer index;
};

}  // namespace seekless::fuzz
