#include "converter/workspace/workspace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "converter/workspace/target.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

constexpr std::string_view kLockName = "lock";
constexpr std::string_view kPlanName = "plan";
constexpr std::string_view kPartMarkPrefix = "done-part-";
constexpr uint64_t kMaxPlanBytes = 1 << 16;

// Returns whether the folder is new.
bool PreparePackFolder(format::FileSystem& fs, const format::Path& pack, bool force) {
  CheckTarget(fs, pack, force);
  const bool is_new = !std::filesystem::exists(pack);
  CreateFolders(fs, pack);
  return is_new;
}

void RemoveFolderIfEmpty(format::FileSystem& fs, const format::Path& folder) {
  try {
    fs.Remove(folder);
  } catch (const IoError& error) {
    if (error.code() != ENOTEMPTY && error.code() != EEXIST) throw;  // another converter has just come
  }
}

}  // namespace

Workspace::Workspace(format::FileSystem& fs, format::Path pack, const Plan& plan, Part part, bool force,
                     const Notice& notice)
    : fs_(fs),
      pack_(std::move(pack)),
      folder_(pack_ / kWorkFolderName),
      part_(part),
      created_pack_folder_(PreparePackFolder(fs, pack_, force)),
      lock_(fs, folder_ / kLockName) {
  const std::string name = Printable(pack_.native());
  if (!lock_.supported()) {
    if (part_.count > 1)
      throw Error("--part needs file locks, which the file system of " + name +
                  " does not have. Pack without --part, or onto another disk");
    notice("the file system of " + name + " has no locks: make sure that no other converter writes this pack");
  }
  // A run that was killed may have left names that are visible, but not yet durable.
  fs_.SyncDirectory(pack_);
  fs_.SyncDirectory(folder_);
  BeginOrResume(plan, force, notice);
  lock_.UnlockSharedState();
}

void Workspace::BeginOrResume(const Plan& plan, bool force, const Notice& notice) {
  const std::string name = Printable(pack_.native());
  const std::optional<std::string> earlier = ReadPlan();
  const PlanChanges changes = ComparePlans(earlier.value_or(""), plan);
  const bool is_same = changes.description.empty();
  if (!lock_.TryLockPart(part_.number) || (!is_same && lock_.OthersAreRunning())) {
    throw Error(fmt::format("another converter is writing {}{}. Wait for it, or stop it", name,
                            is_same || !earlier ? "" : ", where " + changes.description));
  }
  const bool is_whole = earlier && HoldsWholePack();
  // The earlier pack may be half replaced, so the whole one must not be given up.
  if (is_whole && !is_same) Publish(fs_, pack_);
  if (!force && !(is_whole && is_same) && std::filesystem::exists(pack_ / format::kManifestName)) {
    if (!earlier || is_whole) Close();
    FailOnExistingPack(pack_);
  }
  resumed_ = is_same || (changes.buckets_still_serve && part_.count == 1 && !is_whole && FinishedShards().empty());
  if (is_same) return;
  if (earlier && !resumed_ && !is_whole) {
    if (!force) {
      throw Error(
          fmt::format("{} is unfinished, and since it was begun {}. Run the earlier command to finish it, or add "
                      "--force to start again",
                      name, changes.description));
    }
    notice("starting again, since " + changes.description);
  }
  if (!resumed_) Empty();
  format::ReplaceFile(fs_, folder_ / kPlanName, format::AsBytes(EncodePlan(plan)));
}

std::optional<std::string> Workspace::ReadPlan() const {
  if (!std::filesystem::exists(folder_ / kPlanName)) return {};
  const auto file = fs_.Open(folder_ / kPlanName, format::Access::kRead);
  return std::string(format::AsText(format::ReadExactly(*file, 0, std::min(file->Size(), kMaxPlanBytes))));
}

bool Workspace::HoldsWholePack() const { return std::filesystem::exists(folder_ / format::kManifestName); }

std::map<uint32_t, format::Digest> Workspace::FinishedShards() const {
  std::map<uint32_t, format::Digest> shards;
  for (const std::string& name : format::ListNames(folder_)) {
    const auto number = static_cast<uint32_t>(std::strtoul(name.c_str() + (name.find('-') + 1), nullptr, 10));
    const std::optional<format::Digest> digest = format::Digest::FromHex(name.substr(name.rfind('-') + 1));
    if (digest && name == StagedShardName(number, *digest)) shards[number] = *digest;
  }
  return shards;
}

format::Path Workspace::FinishedShardPath(uint32_t number, const format::Digest& digest) const {
  return folder_ / StagedShardName(number, digest);
}

std::vector<format::Path> Workspace::FinishedShardPaths(Part part) const {
  std::vector<format::Path> paths;
  for (const auto& [number, digest] : FinishedShards()) {
    if (part.Owns(number)) paths.push_back(FinishedShardPath(number, digest));
  }
  return paths;
}

format::Path Workspace::DraftShardPath(uint32_t number) const { return folder_ / fmt::format("draft-{:05}", number); }

void Workspace::FinishShard(uint32_t number, const format::Digest& digest) {
  fs_.Rename(DraftShardPath(number), FinishedShardPath(number, digest));
  fs_.SyncDirectory(folder_);
}

int Workspace::FinishPart() {
  lock_.LockSharedState();
  if (part_.count == 1 || HoldsWholePack()) return 0;
  fs_.Open(folder_ / fmt::format("{}{}", kPartMarkPrefix, part_.number), format::Access::kUpdate)->Sync();
  fs_.SyncDirectory(folder_);
  const std::vector<std::string> names = format::ListNames(folder_);
  const auto is_mark = [](const std::string& name) { return name.starts_with(kPartMarkPrefix); };
  return static_cast<int>(part_.count - std::count_if(names.begin(), names.end(), is_mark));
}

void Workspace::PublishAndClose() {
  Publish(fs_, pack_);
  Close();
}

void Workspace::Discard() {
  Close();
  if (created_pack_folder_) RemoveFolderIfEmpty(fs_, pack_);
}

// The plan goes first, so that no later run trusts a part of what it described.
void Workspace::Empty() {
  const std::vector<std::string> names = format::ListNames(folder_);
  if (names.size() == 1) return;
  fs_.Remove(folder_ / kPlanName);
  fs_.SyncDirectory(folder_);
  for (const std::string& name : names) {
    if (name != kLockName && name != kPlanName) fs_.Remove(folder_ / name);
  }
  fs_.SyncDirectory(folder_);
}

void Workspace::Close() {
  Empty();
  lock_.Remove();
  RemoveFolderIfEmpty(fs_, folder_);
  fs_.SyncDirectory(pack_);
}

}  // namespace seekless::converter
