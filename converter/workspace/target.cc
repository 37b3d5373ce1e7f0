#include "converter/workspace/target.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <functional>
#include <set>

#include "converter/source/names.h"
#include "format/framing.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/local_volume.h"

namespace seekless::converter {
namespace {

using std::filesystem::exists;

// So many appends can be taken back. Each costs the space of a manifest and an index.
constexpr size_t kEarlierVersionsKept = 4;

bool StartsAsShard(system::FileSystem& fs, const Path& path) {
  std::vector<uint8_t> start(format::kShardMagic.size());
  return std::filesystem::is_regular_file(path) && fs.Open(path, system::Access::kRead)->ReadAt(0, start) > 0 &&
         format::AsText(start) == format::kShardMagic;
}

// A damaged pack is one too. Many other things have a manifest.json.
bool HoldsPack(system::FileSystem& fs, const Path& pack, const std::vector<std::string>& names) {
  const auto is_shard = [&](const std::string& name) {
    return format::IsShardName(name) && StartsAsShard(fs, pack / name);
  };
  if (std::ranges::any_of(names, is_shard)) return true;
  try {
    format::ReadManifest(system::LocalVolume(fs, pack));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void CopyManifest(system::FileSystem& fs, const Path& folder, const Path& copy) {
  const auto file = fs.Open(folder / format::kManifestName, system::Access::kRead);
  system::ReplaceFile(fs, copy, system::ReadExactly(*file, 0, file->Size()));
}

// Removes the files of a pack that was replaced, or the oldest versions of one that has grown.
void RemoveOutdatedFiles(system::FileSystem& fs, const Path& pack, const format::Manifest& manifest) {
  const std::span<const format::Append> appends = manifest.description.appends;
  std::set<std::string> kept = {manifest.IndexName()};
  for (const format::Append& append : appends.last(std::min(appends.size(), kEarlierVersionsKept))) {
    const format::Digest fingerprint = manifest.FingerprintBefore(append);
    kept.insert({format::IndexName(fingerprint), format::EarlierManifestName(fingerprint)});
  }
  for (size_t number = 0; appends.empty() && number < manifest.shards.size(); ++number)
    kept.insert(format::ShardName(number));
  const auto is_outdated = [&](const std::string& name) {
    const bool is_replaced_shard = appends.empty() && format::IsShardName(name);
    return (is_replaced_shard || format::IsIndexName(name) || format::IsEarlierManifestName(name)) &&
           !kept.contains(name);
  };
  std::vector<std::string> names = system::ListNames(pack);
  std::erase_if(names, std::not_fn(is_outdated));
  for (const std::string& name : names) fs.Remove(pack / name);
  if (!names.empty()) fs.SyncDirectory(pack);
}

}  // namespace

void CheckTarget(system::FileSystem& fs, const Path& pack, bool force) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(pack, error);
  if (error == std::errc::no_such_file_or_directory) return;
  if (error) system::ThrowIoError("create", pack, error.value());
  const std::string name = Printable(pack.native());
  if (!std::filesystem::is_directory(status)) {
    throw Error(name + " exists and is not a pack, so not even " + internal::Setting("force", true) +
                " replaces it. Choose another name");
  }
  // Other parts may make the work folder at any moment, so it is looked for last.
  const std::vector<std::string> names = system::ListNames(pack);
  const std::filesystem::file_status work = std::filesystem::symlink_status(pack / kWorkFolderName, error);
  // Whether that work may go on is decided under its lock.
  if (std::filesystem::is_directory(work)) return;
  const auto counts = [&](const std::string& entry) {
    return (entry != kWorkFolderName || exists(work)) && entry != "lost+found" &&
           ClassifyFile(entry) != FileKind::kJunk;
  };
  if (std::none_of(names.begin(), names.end(), counts)) return;
  if (!HoldsPack(fs, pack, names) || exists(work)) {
    throw Error(name + " exists, is not empty and is not a pack, so not even " + internal::Setting("force", true) +
                " replaces it. Choose another name");
  }
  if (!force) throw PackExistsError(pack);
}

bool IsPack(system::FileSystem& fs, const Path& source) {
  std::error_code ignored;
  const bool may_be_pack =
      exists(source / format::kManifestName, ignored) || exists(source / format::ShardName(0), ignored);
  return exists(source / kWorkFolderName, ignored) || (may_be_pack && HoldsPack(fs, source, system::ListNames(source)));
}

PackExistsError::PackExistsError(const Path& pack)
    : Error(Printable(pack.native()) + " already exists and holds a pack. Choose another name, or add " +
            internal::Setting("force", true) + " to replace it or " + internal::Setting("append", true) +
            " to add to it") {}

void CreateFolders(system::FileSystem& fs, const Path& folder) {
  const Path parent = folder.parent_path();
  if (!parent.empty() && !exists(parent)) CreateFolders(fs, parent);
  fs.CreateDirectory(folder);
  try {
    fs.SyncDirectory(parent);
  } catch (const IoError& error) {
    if (error.code() != EACCES) throw;  // a folder that one may enter, but not read
  }
}

uint64_t SpaceForWork(const Path& pack) {
  Path existing = std::filesystem::absolute(pack);
  while (!exists(existing)) existing = existing.parent_path();
  struct statvfs space {};
  if (statvfs(existing.c_str(), &space) != 0 || space.f_blocks == 0) return UINT64_MAX;  // it does not say
  uint64_t bytes = static_cast<uint64_t>(space.f_bavail) * space.f_frsize;
  std::error_code gone;  // other parts add and remove files meanwhile
  for (std::filesystem::directory_iterator file(pack / kWorkFolderName, gone), end; file != end; file.increment(gone)) {
    struct stat status {};
    if (stat(file->path().c_str(), &status) == 0) bytes += status.st_blocks * 512;
  }
  return bytes;
}

std::string StagedShardName(uint32_t number, const format::Digest& digest) {
  return fmt::format("finished-{:05}-{}", number, digest.Hex());
}

void Publish(system::FileSystem& fs, const Path& pack) {
  const Path work = pack / kWorkFolderName;
  const format::Manifest manifest = format::ReadManifest(system::LocalVolume(fs, work));
  const std::vector<format::Append>& appends = manifest.description.appends;
  std::vector<std::pair<std::string, std::string>> moves = {{manifest.IndexName(), manifest.IndexName()}};
  for (uint32_t number = appends.empty() ? 0 : appends.back().shard_count; number < manifest.shards.size(); ++number) {
    moves.emplace_back(StagedShardName(number, manifest.shards[number].digest), format::ShardName(number));
  }
  std::erase_if(moves, [&](const auto& move) { return !exists(work / move.first); });

  if (!moves.empty()) {
    if (appends.empty()) {
      // From here until the new manifest, the folder opens as no pack, and never as a mixture of two.
      fs.Remove(pack / format::kManifestName);
      fs.SyncDirectory(pack);
    } else {
      CopyManifest(fs, pack, pack / format::EarlierManifestName(manifest.FingerprintBefore(appends.back())));
    }
    for (const auto& move : moves) fs.Rename(work / move.first, pack / move.second);
    fs.SyncDirectory(pack);
  }
  CopyManifest(fs, work, pack / format::kManifestName);
  RemoveOutdatedFiles(fs, pack, manifest);
}

}  // namespace seekless::converter
