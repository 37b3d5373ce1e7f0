// A loader's saved state. One that loads must give a possible order, and the same one after saving and loading again.
#include <algorithm>

#include "seekless/reader.h"
#include "tests/fuzz/forgery.h"
#include "tests/support/files.h"

namespace seekless::fuzz {
namespace {

constexpr uint32_t kRepeats = 7;  // gives the pack's few samples an epoch of several steps

Reader NewReader(uint8_t variant) {
  static const testing::TempDir folder;
  static const Pack pack = (SeedPack().Write(folder.path()), Pack(folder.path()));
  const bool shuffle = variant & 1;
  return Reader(pack, {.batch_size = 2,
                       .shuffle = shuffle,
                       .drop_last = (variant & 2) != 0,
                       .placement = variant & 4 ? Placement{1, 2} : Placement{},
                       .threads = 1,
                       .cache_bytes = 0,
                       .repeats = shuffle ? kRepeats : 1,
                       .decode = false,
                       .on_warning = [](const std::string&) {}});
}

}  // namespace

// The first byte chooses the reader's options.
std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds;
  for (const uint8_t variant : {0, 1, 2, 3, 5, 7}) {
    Reader reader = NewReader(variant);
    reader.Start();
    reader.Next();
    format::PutBytes(seeds.emplace_back(1, variant), format::AsBytes(reader.SaveState()));
  }
  return seeds;
}

void Fuzz(Bytes input) {
  if (input.empty()) return;
  std::vector<int64_t> order;
  std::string saved;
  try {
    Reader reader = NewReader(input[0]);
    reader.LoadState(format::AsText(input.subspan(1)));
    order = reader.Order();
    saved = reader.SaveState();
  } catch (const UsageError&) {
    return;
  }
  for (const int64_t id : order) {
    Require(id == 0 || id == 2 || id == 3, "the pack holds every id");
    Require(std::count(order.begin(), order.end(), id) <= kRepeats, "no sample comes too often");
  }
  Reader again = NewReader(input[0]);
  again.LoadState(saved);
  Require(again.Order() == order, "saving and loading keeps the position");
}

}  // namespace seekless::fuzz
