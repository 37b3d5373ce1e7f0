#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "system/cache_dir/cache_folder.h"

namespace seekless::system {

// The blocks of one file that a cache folder holds. On the disk, a map gives each block's slot, and the slots follow in
// the order in which they were filled. So the copy takes only the space that it uses, on any file system.
//
// Nothing is synced: what a crash spoils fails a record's checksum, and is fetched again. Nothing stays open either, so
// removing the folder frees its space. Ranges are whole blocks of kAlignment bytes. Thread-safe, and throws no IoError.
class PartialCopy {
 public:
  using Slot = uint32_t;  // counted in blocks from the start of the copy
  static constexpr Slot kNotHeld = 0;
  static constexpr uint64_t kMostFileBytes = uint64_t{64} << 30;  // each addition reads the whole map

  PartialCopy(const CacheFolder& folder, std::string_view name, uint64_t file_bytes);

  std::vector<Slot> SlotsOf(uint64_t offset, uint64_t bytes) const;
  // Reads consecutive slots. Returns whether that worked.
  bool Read(Slot first, std::span<uint8_t> out, Caching caching) const;
  // Keeps those of the blocks that it lacks, as far as there is room. If the ones that it holds are spoilt, it writes
  // them anew in the same slots.
  void Add(uint64_t offset, std::span<const uint8_t> bytes, bool is_spoilt) const;

 private:
  void AddInTurn(uint64_t offset, std::span<const uint8_t> bytes, bool is_spoilt,
                 const CacheFolder::Reserve& reserve) const;
  // Clears the entries that name no slot of a copy of this length, as after a loss of power. Returns whether any did.
  bool DropImpossible(std::span<Slot> entries, uint64_t copy_bytes) const;

  const CacheFolder& folder_;
  const Path path_;
  const uint64_t map_bytes_;
};

}  // namespace seekless::system
