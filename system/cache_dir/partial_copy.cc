#include "system/cache_dir/partial_copy.h"

#include <algorithm>

namespace seekless::system {
namespace {

using Slot = PartialCopy::Slot;

constexpr Slot kSpoiltMark = Slot{1} << 31;

bool IsSpoilt(Slot entry) { return (entry & kSpoiltMark) != 0; }
uint64_t PlaceInMap(uint64_t offset) { return offset / kAlignment * sizeof(Slot); }
std::span<uint8_t> MapBytes(std::span<Slot> map) { return {reinterpret_cast<uint8_t*>(map.data()), map.size_bytes()}; }

}  // namespace

PartialCopy::PartialCopy(const CacheFolder& folder, std::string_view name, uint64_t file_bytes)
    : folder_(folder),
      path_(folder.own() / (std::string(name) + ".part")),
      map_bytes_(AlignUp(PlaceInMap(file_bytes))) {}

std::vector<Slot> PartialCopy::ReadMap(uint64_t offset, uint64_t bytes) const {
  std::vector<Slot> entries(bytes / kAlignment);
  try {
    folder_.fs().Open(path_, Access::kRead)->ReadAt(PlaceInMap(offset), MapBytes(entries));
  } catch (const IoError&) {
    std::fill(entries.begin(), entries.end(), kNotHeld);
  }
  return entries;
}

std::vector<Slot> PartialCopy::SlotsOf(uint64_t offset, uint64_t bytes) const {
  std::vector<Slot> slots = ReadMap(offset, bytes);
  std::replace_if(slots.begin(), slots.end(), IsSpoilt, kNotHeld);
  return slots;
}

bool PartialCopy::Read(Slot first, std::span<uint8_t> out, Caching caching) const {
  try {
    return folder_.fs().Open(path_, AccessFor(caching))->ReadAt(first * kAlignment, out) == out.size();
  } catch (const IoError&) {
    return false;
  }
}

void PartialCopy::Add(uint64_t offset, std::span<const uint8_t> bytes) const {
  if (folder_.IsResting() && std::ranges::none_of(ReadMap(offset, bytes.size()), IsSpoilt)) return;
  folder_.Write([&](const CacheFolder::Reserve& reserve) { AddInTurn(offset, bytes, reserve); });
}

void PartialCopy::AddInTurn(uint64_t offset, std::span<const uint8_t> bytes,
                            const CacheFolder::Reserve& reserve) const {
  std::error_code absent;
  if (const uint64_t length = file_size(path_, absent); absent || length < map_bytes_) {
    const uint64_t cost = map_bytes_ + CacheFolder::kBytesToHoldAFile;
    if (reserve(cost) < cost) return;
    folder_.fs().Open(path_, Access::kCreate)->Truncate(map_bytes_);
  }
  const std::unique_ptr<File> file = folder_.fs().Open(path_, Access::kUpdate);
  if (file->Size() < map_bytes_) return;  // someone has just removed it
  auto next = static_cast<Slot>(AlignUp(file->Size()) / kAlignment);

  // After a loss of power the map may name slots past the end, which are about to be given to other blocks.
  std::vector<Slot> map(map_bytes_ / sizeof(Slot));
  file->ReadAt(0, MapBytes(map));
  const auto is_impossible = [&](Slot entry) {
    return entry != kNotHeld && ((entry & ~kSpoiltMark) >= next || (entry & ~kSpoiltMark) < map_bytes_ / kAlignment);
  };
  if (std::ranges::any_of(map, is_impossible)) {
    std::replace_if(map.begin(), map.end(), is_impossible, kNotHeld);
    file->WriteAt(0, MapBytes(map));
  }

  const std::span<Slot> entries = std::span(map).subspan(offset / kAlignment, bytes.size() / kAlignment);
  const uint64_t end = next + reserve(std::ranges::count(entries, kNotHeld) * kAlignment) / kAlignment;
  for (Slot& entry : entries) {
    if (entry == kNotHeld && next < end) entry = next++ | kSpoiltMark;
  }
  for (size_t first = 0, count = 1; first < entries.size(); first += count) {
    for (count = 1; first + count < entries.size() && entries[first + count] == entries[first] + count;) ++count;
    if (!IsSpoilt(entries[first])) continue;
    for (Slot& entry : entries.subspan(first, count)) entry &= ~kSpoiltMark;
    file->WriteAt(entries[first] * kAlignment, bytes.subspan(first * kAlignment, count * kAlignment));
  }
  // Last, since readers take no lock.
  file->WriteAt(PlaceInMap(offset), MapBytes(entries));
}

void PartialCopy::MarkSpoilt(uint64_t offset, uint64_t bytes) const {
  std::vector<Slot> entries = ReadMap(offset, bytes);
  if (std::ranges::count(entries, kNotHeld) == std::ssize(entries)) return;
  for (Slot& entry : entries) entry |= entry == kNotHeld ? 0 : kSpoiltMark;
  try {
    folder_.fs().Open(path_, Access::kUpdate)->WriteAt(PlaceInMap(offset), MapBytes(entries));
  } catch (const IoError&) {
    // The caller goes to the origin whatever the map says.
  }
}

}  // namespace seekless::system
