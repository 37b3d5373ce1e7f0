#include "system/cache_dir/partial_copy.h"

#include <algorithm>

namespace seekless::system {
namespace {

using Slot = PartialCopy::Slot;

uint64_t PlaceInMap(uint64_t offset) { return offset / kAlignment * sizeof(Slot); }
std::span<uint8_t> MapBytes(std::span<Slot> map) { return {reinterpret_cast<uint8_t*>(map.data()), map.size_bytes()}; }

}  // namespace

PartialCopy::PartialCopy(const CacheFolder& folder, std::string_view name, uint64_t file_bytes)
    : folder_(folder),
      path_(folder.own() / (std::string(name) + ".part")),
      map_bytes_(AlignUp(PlaceInMap(file_bytes))) {}

bool PartialCopy::DropImpossible(std::span<Slot> entries, uint64_t copy_bytes) const {
  const auto is_impossible = [&](Slot entry) {
    return entry != kNotHeld && (entry < map_bytes_ / kAlignment || entry >= copy_bytes / kAlignment);
  };
  if (std::ranges::none_of(entries, is_impossible)) return false;
  std::replace_if(entries.begin(), entries.end(), is_impossible, kNotHeld);
  return true;
}

std::vector<Slot> PartialCopy::SlotsOf(uint64_t offset, uint64_t bytes) const {
  std::vector<Slot> slots(bytes / kAlignment);
  try {
    const std::unique_ptr<File> file = folder_.fs().Open(path_, Access::kRead);
    file->ReadAt(PlaceInMap(offset), MapBytes(slots));
    DropImpossible(slots, file->Size());
  } catch (const IoError&) {
    std::fill(slots.begin(), slots.end(), kNotHeld);
  }
  return slots;
}

bool PartialCopy::Read(Slot first, std::span<uint8_t> out, Caching caching) const {
  try {
    return folder_.fs().Open(path_, AccessFor(caching))->ReadAt(first * kAlignment, out) == out.size();
  } catch (const IoError&) {
    return false;
  }
}

void PartialCopy::Add(uint64_t offset, std::span<const uint8_t> bytes, bool is_spoilt) const {
  if (folder_.IsResting() && !is_spoilt) return;
  folder_.Write([&](const CacheFolder::Reserve& reserve) { AddInTurn(offset, bytes, is_spoilt, reserve); });
}

void PartialCopy::AddInTurn(uint64_t offset, std::span<const uint8_t> bytes, bool is_spoilt,
                            const CacheFolder::Reserve& reserve) const {
  std::error_code absent;
  if (const uint64_t length = file_size(path_, absent); absent || length < map_bytes_) {
    const uint64_t cost = map_bytes_ + CacheFolder::kBytesToHoldAFile;
    if (reserve(cost) < cost) return;
  }
  const std::unique_ptr<File> file = folder_.OpenForWriting(path_);
  std::vector<Slot> map(map_bytes_ / sizeof(Slot));
  file->ReadAt(0, MapBytes(map));
  // Slots past the end are about to be given to other blocks.
  if (DropImpossible(map, file->Size())) file->WriteAt(0, MapBytes(map));
  // The slots after the last one in use are free, as all are once the map has been zeroed.
  Slot next = std::max<Slot>(std::ranges::max(map) + 1, map_bytes_ / kAlignment);
  if (file->Size() != next * kAlignment) file->Truncate(next * kAlignment);

  const std::span<Slot> entries = std::span(map).subspan(offset / kAlignment, bytes.size() / kAlignment);
  const uint64_t end = next + reserve(std::ranges::count(entries, kNotHeld) * kAlignment) / kAlignment;
  const Slot least_to_write = is_spoilt ? kNotHeld + 1 : next;
  for (Slot& entry : entries) {
    if (entry == kNotHeld && next < end) entry = next++;
  }
  for (size_t first = 0, count = 1; first < entries.size(); first += count) {
    count = 1;
    if (entries[first] < least_to_write) continue;
    while (first + count < entries.size() && entries[first + count] == entries[first] + count) ++count;
    file->WriteAt(entries[first] * kAlignment, bytes.subspan(first * kAlignment, count * kAlignment));
  }
  // Last, since readers take no lock.
  file->WriteAt(PlaceInMap(offset), MapBytes(entries));
}

}  // namespace seekless::system
