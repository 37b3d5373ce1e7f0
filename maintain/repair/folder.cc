#include "maintain/repair/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "seekless/text.h"

namespace seekless::maintain {
namespace {

using format::ShardName;

Path SetAsidePath(const Path& file) {
  std::string path = file.native() + ".set-aside";
  std::error_code ignored;
  for (int copy = 2; std::filesystem::exists(std::filesystem::symlink_status(path, ignored)); ++copy) {
    path = fmt::format("{}.set-aside-{}", file.native(), copy);
  }
  return path;
}

}  // namespace

void RepairFolder::PutShardsInPlace() {
  const format::Description& description = inventory_.description();
  std::map<uint32_t, std::optional<uint32_t>> held;  // by the number in a file's name, the shard of ours that it is
  for (const uint32_t name : ListShardFiles(inventory_.volume())) {
    const std::optional<ShardIdentity> identity = IdentifyShard(inventory_.volume(), name);
    const bool ours =
        identity && identity->lineage == description.lineage && identity->number < description.shard_count;
    held[name] = ours ? std::optional(identity->number) : std::nullopt;
  }
  const auto move = [&](uint32_t from, uint32_t to) {
    fs_.Rename(pack_ / ShardName(from), pack_ / ShardName(to));
    fs_.SyncDirectory(pack_);
    held[to] = held.extract(from).mapped();
  };
  const auto misplaced = [&](const auto& file) {
    return file.second && !(held.contains(*file.second) && held.at(*file.second) == file.second);
  };
  for (auto file = held.begin(); (file = std::find_if(held.begin(), held.end(), misplaced)) != held.end();) {
    const uint32_t name = file->first;
    const uint32_t number = file->second.value();
    if (held.contains(number)) {
      // It stays under a shard's name, where the next repair would look for it.
      uint32_t spare = description.shard_count;
      while (held.contains(spare)) ++spare;
      move(number, spare);
    }
    move(name, number);
    actions_.push_back(fmt::format("moved {} back to its name", ShardName(number)));
  }
}

void RepairFolder::SetAside(uint32_t number) {
  const Path aside = SetAsidePath(pack_ / ShardName(number));
  fs_.Rename(pack_ / ShardName(number), aside);
  actions_.push_back(
      fmt::format("renamed a file that does not belong to {}; the pack does not need it", aside.filename().native()));
}

void RepairFolder::KeepUnreadable(const Path& shard) {
  const Path aside = SetAsidePath(shard);
  std::error_code no_hard_links;
  std::filesystem::create_hard_link(shard, aside, no_hard_links);
  if (no_hard_links) fs_.Rename(shard, aside);
  actions_.push_back(fmt::format("kept the old shard as {}; if it can be read again, rename it back and repair again",
                                 Printable(aside.native())));
}

void RepairFolder::SetAsideRemains(uint32_t number, const ShardPlan& plan) {
  constexpr uint64_t kCopiedAtOnce = 8 << 20;
  std::map<uint64_t, uint64_t> kept = {{plan.found.bytes, 0}};  // the length of each record, by its offset
  for (const PlannedSample& sample : plan.samples) {
    if (sample.origin == PlannedSample::Origin::kShard) kept[sample.origin_offset] = sample.location.bytes;
  }
  const auto shard = fs_.Open(pack_ / ShardName(number), system::Access::kRead);
  fs_.Remove(unfinished_remains_path());
  const auto remains = fs_.Open(unfinished_remains_path(), system::Access::kCreate);
  uint64_t read = 0;
  uint64_t written = 0;
  for (const auto& [offset, bytes] : kept) {
    while (read < offset) {
      const std::vector<uint8_t> piece = system::ReadExactly(*shard, read, std::min(offset - read, kCopiedAtOnce));
      remains->WriteAt(written, piece);
      read += piece.size();
      written += piece.size();
    }
    read = offset + bytes;
  }
  remains->Sync();
  // With the damaged shard's digest in the name, only a repeat of this very repair replaces the file.
  const std::string name = fmt::format("{}.{}.set-aside", ShardName(number), plan.found.digest.Hex().substr(0, 16));
  fs_.Rename(unfinished_remains_path(), pack_ / name);
  fs_.SyncDirectory(pack_);
  actions_.push_back(fmt::format("set the bytes that it gives up aside in {}; the pack does not need them", name));
}

void RepairFolder::SetAsideSurplusShards() {
  for (const uint32_t number : ListShardFiles(inventory_.volume())) {
    if (number >= inventory_.description().shard_count) SetAside(number);
  }
}

void RepairFolder::RemoveLeftovers(const format::Manifest& manifest) {
  const std::string index = manifest.IndexName();
  for (const std::string& name : system::ListNames(pack_)) {
    const Path path = pack_ / name;
    const std::string stem = path.stem();
    const bool temporary = path.extension() == ".tmp" && (format::IsIndexName(stem) || stem == format::kManifestName ||
                                                          (stem.starts_with("shard-") && stem.ends_with(".bin")));
    const bool is_outdated = format::IsEarlierManifestName(name) || (format::IsIndexName(name) && name != index);
    if (temporary || path == spool_path() || path == unfinished_remains_path() || is_outdated) fs_.Remove(path);
  }
}

}  // namespace seekless::maintain
