#include "converter/workspace/workspace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <thread>

#include "converter/workspace/target.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/local_volume.h"

namespace seekless::converter {
namespace {

constexpr std::string_view kPartMarkPrefix = "done-part-";
constexpr uint64_t kMaxTermsBytes = 1 << 16;

// Returns whether the folder is new.
bool PreparePackFolder(system::FileSystem& fs, const Path& pack, bool force) {
  CheckTarget(fs, pack, force);
  const bool is_new = !std::filesystem::exists(pack);
  CreateFolders(fs, pack);
  return is_new;
}

// Whether the terms are those of an append to a pack which has changed since, so that its work can never be finished.
bool IsOvertaken(system::FileSystem& fs, const Path& pack, std::string_view terms) {
  const std::string_view before = PackAppendedTo(terms);
  return !before.empty() && std::filesystem::exists(pack / format::kManifestName) &&
         before != format::ReadManifest(system::LocalVolume(fs, pack)).Fingerprint().Hex();
}

// NFS and FUSE keep such a file under another name, and for a moment after it is closed.
bool IsRemovedButOpen(const std::string& name) { return name.starts_with(".nfs") || name.starts_with(".fuse_hidden"); }

void RemoveFolderIfEmpty(system::FileSystem& fs, const Path& folder) {
  constexpr int kMostWaits = 50;
  constexpr std::chrono::milliseconds kWait{20};
  try {
    for (int i = 0; i < kMostWaits && std::ranges::any_of(system::ListNames(folder), IsRemovedButOpen); ++i) {
      std::this_thread::sleep_for(kWait);
    }
    fs.Remove(folder);
  } catch (const IoError& error) {
    // Another converter has just come, or has come and gone.
    if (error.code() != ENOTEMPTY && error.code() != EEXIST && error.code() != ENOENT) throw;
  }
}

}  // namespace

Workspace::Workspace(system::FileSystem& fs, Path pack, const Terms& terms, Part part, Permissions may,
                     const Notice& notice, std::chrono::milliseconds turn_patience)
    : fs_(fs),
      pack_(std::move(pack)),
      folder_(pack_ / kWorkFolderName),
      part_(part),
      created_pack_folder_(PreparePackFolder(fs, pack_, may.force || may.append)),
      lock_(fs, folder_, part, turn_patience) {
  const std::string name = Printable(pack_.native());
  if (!lock_.supported()) {
    notice(fmt::format("the file system of {} has no locks: make sure that no other converter writes this {}", name,
                       part_.count > 1 ? "part" : "pack"));
  }
  // A run that was killed may have left names that are visible, but not yet durable.
  fs_.SyncDirectory(pack_);
  fs_.SyncDirectory(folder_);
  BeginOrResume(terms, may, notice);
  // Or the last part could commit, and empty the folder, while this one runs again.
  if (part_.count > 1 && std::filesystem::exists(DoneMark())) fs_.Remove(DoneMark());
  lock_.UnlockSharedState();
}

void Workspace::BeginOrResume(const Terms& terms, Permissions may, const Notice& notice) {
  const std::string name = Printable(pack_.native());
  const std::optional<std::string> earlier = ReadTerms();
  const ChangedTerms changes = CompareTerms(earlier.value_or(""), terms);
  const bool is_same = changes.description.empty();
  if (!lock_.TryLockPart() || (!is_same && lock_.OthersAreRunning())) {
    throw Error(fmt::format("another converter is writing {}{}. Wait for it, or stop it", name,
                            is_same || !earlier ? "" : ", where " + changes.description));
  }
  const bool is_whole = earlier && HoldsWholePack();
  // The earlier pack may be half replaced, so the whole one must not be given up.
  if (is_whole && !is_same) Publish(fs_, pack_);
  if (!may.force && !may.append && !(is_whole && is_same) && std::filesystem::exists(pack_ / format::kManifestName)) {
    if (!earlier || is_whole || IsUnrepeatable(*earlier)) Close();
    throw PackExistsError(pack_);
  }
  resumed_ = is_same || (changes.buckets_still_serve && part_.count == 1 && !is_whole && FinishedShards().empty());
  if (is_same) return;
  if (earlier && !resumed_ && !is_whole && !IsUnrepeatable(*earlier) && !IsOvertaken(fs_, pack_, *earlier)) {
    if (!may.force) {
      throw Error(
          fmt::format("{} is unfinished, and since it was begun {}. Run the earlier command to finish it, or add "
                      "{} to start{} again",
                      name, changes.description, internal::Setting("force", true), may.append ? " the append" : ""));
    }
    notice("starting again, since " + changes.description);
  }
  if (!resumed_) Empty();
  system::ReplaceFile(fs_, folder_ / kTermsName, format::AsBytes(EncodeTerms(terms)));
}

std::optional<std::string> Workspace::ReadTerms() const {
  if (!std::filesystem::exists(folder_ / kTermsName)) return {};
  const auto file = fs_.Open(folder_ / kTermsName, system::Access::kRead);
  return std::string(format::AsText(system::ReadExactly(*file, 0, std::min(file->Size(), kMaxTermsBytes))));
}

bool Workspace::HoldsWholePack() const { return std::filesystem::exists(folder_ / format::kManifestName); }

bool Workspace::HoldsWholePack(const Path& pack) {
  const Path folder = pack / kWorkFolderName;
  return std::filesystem::exists(folder / kTermsName) && std::filesystem::exists(folder / format::kManifestName);
}

std::map<uint32_t, format::Digest> Workspace::FinishedShards() const {
  std::map<uint32_t, format::Digest> shards;
  for (const std::string& name : system::ListNames(folder_)) {
    const auto number = static_cast<uint32_t>(std::strtoul(name.c_str() + (name.find('-') + 1), nullptr, 10));
    const std::optional<format::Digest> digest = format::Digest::FromHex(name.substr(name.rfind('-') + 1));
    if (digest && name == StagedShardName(number, *digest)) shards[number] = *digest;
  }
  return shards;
}

Path Workspace::FinishedShardPath(uint32_t number, const format::Digest& digest) const {
  return folder_ / StagedShardName(number, digest);
}

std::vector<Path> Workspace::FinishedShardPaths(Part part) const {
  std::vector<Path> paths;
  for (const auto& [number, digest] : FinishedShards()) {
    if (part.Owns(number)) paths.push_back(FinishedShardPath(number, digest));
  }
  return paths;
}

Path Workspace::DraftShardPath(uint32_t number) const { return folder_ / fmt::format("draft-{:05}", number); }

void Workspace::FinishShard(uint32_t number, const format::Digest& digest) {
  fs_.Rename(DraftShardPath(number), FinishedShardPath(number, digest));
  fs_.SyncDirectory(folder_);
}

Path Workspace::DoneMark() const { return folder_ / fmt::format("{}{}", kPartMarkPrefix, part_.number); }

int Workspace::FinishPart() {
  lock_.LockSharedState();
  if (part_.count == 1 || HoldsWholePack()) return 0;
  fs_.Open(DoneMark(), system::Access::kUpdate)->Sync();
  fs_.SyncDirectory(folder_);
  const std::vector<std::string> names = system::ListNames(folder_);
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

// The terms go first, so that no later run trusts a part of what they described.
void Workspace::Empty() {
  std::vector<std::string> names = system::ListNames(folder_);
  std::erase_if(names, [&](const std::string& name) { return lock_.Uses(name) || IsRemovedButOpen(name); });
  if (names.empty()) return;
  fs_.Remove(folder_ / kTermsName);
  fs_.SyncDirectory(folder_);
  for (const std::string& name : names) {
    if (name != kTermsName) fs_.Remove(folder_ / name);
  }
  fs_.SyncDirectory(folder_);
}

void Workspace::Close() {
  is_closed_ = true;
  Empty();
  lock_.Remove();
  RemoveFolderIfEmpty(fs_, folder_);
  fs_.SyncDirectory(pack_);
}

}  // namespace seekless::converter
