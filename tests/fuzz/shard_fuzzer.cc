// A shard's head, records and table, alone and in a pack. A repair that ends must leave a pack that verifies.
#include <algorithm>
#include <functional>

#include "format/framing.h"
#include "format/limits.h"
#include "maintain/verify/pack_check.h"
#include "seekless/verify.h"
#include "system/local_volume.h"
#include "tests/fuzz/forgery.h"
#include "tests/support/files.h"

namespace seekless::fuzz {
namespace {

// Inputs leave the padding out, since mutations would mostly land there. The first byte chooses what else is broken.
enum Breakage : uint8_t { kNoPadding = 1, kNoResealing = 2, kNoIndex = 4, kRepair = 8 };

Buffer Padded(Bytes shard) {
  Buffer padded = ToBuffer(shard);
  if (shard.size() >= format::kStampBytes) {
    padded.insert(padded.end() - format::kStampBytes, system::AlignUp(shard.size()) - shard.size(), 0);
  }
  return padded;
}

void DecompressIfIntact(const format::Record& record) {
  Buffer scratch;
  try {
    Require(record.File(scratch).size() == record.file_bytes, "a file has the stated length");
  } catch (const CorruptDataError&) {
    Require(record.compressed, "only decompression fails");
  }
}

void RepairAndVerify(const Path& pack) {
  RepairReport repair;
  try {
    repair = RepairPack(pack);
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    return;
  }
  const VerifyReport report = VerifyPack(pack);
  Require(report.problems.empty(), "a repaired pack verifies");
  Require(report.intact == repair.after.intact && report.intact >= repair.before.intact,
          "a repair keeps what is intact");
}

}  // namespace

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds;
  for (const bool compressed_blocks : {false, true}) {
    Buffer shard = SeedPack(compressed_blocks).shard;
    const auto stamp = shard.end() - format::kStampBytes;
    shard.erase(std::find_if(std::reverse_iterator(stamp), shard.rend(), std::identity()).base(), stamp);
    for (const uint8_t breakage : {0, int{kRepair}, kRepair | kNoIndex}) {
      format::PutBytes(seeds.emplace_back(1, breakage), shard);
    }
  }
  return seeds;
}

void Fuzz(Bytes input) {
  if (input.empty()) return;
  const uint8_t breakage = input[0];
  static const SeedPack original;
  SeedPack pack = original;
  pack.shard = breakage & kNoPadding ? ToBuffer(input.subspan(1)) : Padded(input.subspan(1));
  if (!(breakage & kNoResealing)) pack.shard = Reseal(pack.shard, pack.manifest.description.lineage);
  if (breakage & kNoIndex) pack.index.clear();
  const testing::TempDir folder;
  pack.Write(folder.path());

  try {
    maintain::CheckShardFile(system::LocalVolume(system::FileSystem::Default(), folder.path()), format::ShardName(0),
                             {.on_record = DecompressIfIntact});
  } catch (const format::UnsupportedError&) {
    return;
  }
  if (breakage & kRepair) RepairAndVerify(folder.path());
}

}  // namespace seekless::fuzz
