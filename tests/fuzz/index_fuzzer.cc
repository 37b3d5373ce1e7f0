// The index, under a manifest that vouches for it. Whatever it says, only the shard's true records may be read.
#include "format/index.h"
#include "format/limits.h"
#include "maintain/verify/pack_check.h"
#include "system/local_volume.h"
#include "tests/fuzz/forgery.h"
#include "tests/support/files.h"

namespace seekless::fuzz {

std::vector<Buffer> Seeds() { return {SeedPack().index}; }

void Fuzz(Bytes input) {
  static const testing::TempDir folder;
  static const SeedPack original;
  SeedPack pack = original;
  pack.index = Reseal(input, pack.manifest.description.lineage);
  pack.manifest.index_bytes = pack.index.size();
  pack.manifest.index_digest = format::DigestOf(pack.index);
  pack.Write(folder.path());

  bool verifies = false;
  try {
    const auto volume = std::make_shared<system::LocalVolume>(system::FileSystem::Default(), folder.path());
    verifies = maintain::CheckPack(maintain::Inventory(volume)).problems.empty();
    const format::Index index(volume);
    index.ReadDetails(0);
    Buffer buffer;
    for (uint32_t position = 0; position < index.size(); ++position) {
      const uint32_t id = index.ids()[position];
      Require(index.Find(id) == position, "an id leads to its position");
      Require(index.ReadRecord(position, buffer).id == id, "a record has the id that the index states");
    }
  } catch (const CorruptDataError&) {
    Require(!verifies, "a pack that verifies can be read");
  } catch (const format::UnsupportedError&) {
    Require(!verifies, "a pack that verifies is understood");
  }
}

}  // namespace seekless::fuzz
