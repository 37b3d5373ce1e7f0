#include "system/cache_dir/cache_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <tuple>

#include "system/descriptor.h"

namespace seekless::system {
namespace {

constexpr std::string_view kLedgerName = "seekless-ledger";
constexpr std::string_view kContentPrefix = "seekless-";
constexpr size_t kContentDigits = 32;
constexpr uint64_t kBytesOfEmptyCache = 4 * kAlignment;  // the folders and the ledger

// Writers take turns by locking the ledger's first byte. One that is stopped must not hold up the others for long.
constexpr ByteLocks::Range kWritersByte{0, 1};
constexpr std::chrono::seconds kLongestWaitForTurn{2};
constexpr std::chrono::seconds kRestAfterStuckTurn{30};
constexpr std::chrono::seconds kRestWhenFull{2};

using LedgerBytes = std::array<uint8_t, sizeof(uint64_t)>;

bool IsContentName(std::string_view name) {
  return name.starts_with(kContentPrefix) && name.size() == kContentPrefix.size() + kContentDigits &&
         name.find_first_not_of("0123456789abcdef", kContentPrefix.size()) == std::string_view::npos;
}

// The byte of the ledger on which the users of a content share a lock.
ByteLocks::Range UsersByte(const Path& content) {
  return {1 + std::stoll(content.filename().native().substr(kContentPrefix.size(), 15), nullptr, 16), 1};
}

// Returns whether it was missing. Only the folder itself is private, and not its parents.
bool MakePrivateFolder(const Path& path) {
  std::error_code error;
  if (is_directory(path, error)) return false;
  create_directories(path.parent_path(), error);
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) ThrowIoError("create", path, errno);
  return true;
}

// Opens a file or subfolder of the cache to those who may write to `cache`, and closes it to all others. Nobody has
// chosen to share a sticky folder such as /tmp. A failure is passed over, since the entry may be another user's, or on
// a file system without permissions.
void ShareLike(const Path& cache, const Descriptor& entry, mode_t rights) {
  struct stat folder {};
  mode_t users = S_IRWXU;
  if (stat(cache.c_str(), &folder) == 0 && (folder.st_mode & S_ISVTX) == 0) {
    if ((folder.st_mode & S_IWOTH) != 0) users |= S_IRWXG | S_IRWXO;
    if ((folder.st_mode & S_IWGRP) != 0 && fchown(entry.get(), -1, folder.st_gid) == 0) users |= S_IRWXG;
  }
  fchmod(entry.get(), users & rights);
}

// Without a slash at the end, so that it has a parent.
Path AbsoluteFolder(const Path& folder) { return (std::filesystem::absolute(folder) / "").parent_path(); }

struct HeldFile {
  std::filesystem::file_time_type content_opened;
  Path path;
  uint64_t bytes;
};

// Those of the content that was opened longest ago come first.
std::vector<HeldFile> HeldFiles(const Path& folder) {
  std::vector<HeldFile> files;
  for (const std::string& content : ListNames(folder)) {
    std::error_code gone;
    if (!IsContentName(content) || !is_directory(symlink_status(folder / content, gone))) continue;
    if (access((folder / content).c_str(), R_OK) != 0) continue;  // another user's, from before the folder was shared
    const auto opened = last_write_time(folder / content, gone);
    for (const std::string& name : ListNames(folder / content)) {
      const uint64_t bytes = file_size(folder / content / name, gone);
      if (!gone) files.push_back({opened, folder / content / name, bytes + CacheFolder::kBytesToHoldAFile});
    }
  }
  std::stable_sort(files.begin(), files.end(),
                   [](const HeldFile& a, const HeldFile& b) { return a.content_opened < b.content_opened; });
  return files;
}

uint64_t BytesInUse(const std::vector<HeldFile>& files) {
  uint64_t bytes = kBytesOfEmptyCache;
  for (const HeldFile& file : files) bytes += file.bytes;
  return bytes;
}

}  // namespace

CacheFolder::CacheFolder(FileSystem& fs, const Path& folder, const std::string& content,
                         std::optional<uint64_t> limit_bytes)
    : fs_(fs),
      folder_(AbsoluteFolder(folder)),
      own_(folder_ / (std::string(kContentPrefix) + content)),
      limit_bytes_(limit_bytes.value_or(0)) {
  try {
    OpenLedger();
    std::error_code ignored;
    last_write_time(own_, std::filesystem::file_time_type::clock::now(), ignored);
    if (!limit_bytes) limit_bytes_ = (space(folder_, ignored).available + BytesInUse(HeldFiles(folder_))) / 5 * 4;
  } catch (const IoError& error) {
    if (error.code() == ENOSPC || error.code() == EDQUOT) return;
    throw IoError(std::string("cache_dir cannot be used: ") + error.what(), error.code());
  }
}

std::unique_ptr<File> CacheFolder::OpenLedger() const {
  MakePrivateFolder(folder_);
  const bool is_new = MakePrivateFolder(own_);
  Presence& presence = presence_.Get();
  const MutexLock lock(presence.mutex);
  if (is_new || !presence.ledger) {
    ShareLike(folder_, Descriptor(OpenUnlessFifo(AT_FDCWD, own_.c_str(), O_RDONLY | O_NOFOLLOW)), ACCESSPERMS);
  }
  if (!presence.ledger || !presence.ledger->locks().AreAt(folder_ / kLedgerName)) {
    presence.ledger = OpenForWriting(folder_ / kLedgerName);
    if (const int code = presence.ledger->locks().Apply(ByteLocks::Action::kShare, UsersByte(own_))) {
      ThrowIoError("lock", folder_ / kLedgerName, code);
    }
  }
  return fs_.Open(folder_ / kLedgerName, Access::kUpdate);
}

std::unique_ptr<File> CacheFolder::OpenForWriting(const Path& path) const {
  const Descriptor made(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (made.error() != 0) ThrowIoError("open", path, made.error());
  ShareLike(folder_, made, DEFFILEMODE);
  return fs_.Open(path, Access::kUpdate);
}

void CacheFolder::Write(const std::function<void(const Reserve&)>& write) const {
  try {
    const std::unique_ptr<File> ledger = OpenLedger();
    if (!AwaitTurn(*ledger)) return;
    // Closing would not release the lock if a fork has copied the descriptor.
    const auto release = [](File* file) { file->locks().Apply(ByteLocks::Action::kRelease, kWritersByte); };
    const std::unique_ptr<File, decltype(release)> turn(ledger.get(), release);
    write([&](uint64_t bytes) { return ReserveIn(*ledger, bytes); });
  } catch (const IoError&) {
    Rest(kRestWhenFull);
  }
}

bool CacheFolder::AwaitTurn(const File& ledger) const {
  const SteadyClock::time_point start = SteadyClock::now();
  while (ledger.locks().Apply(ByteLocks::Action::kTake, kWritersByte) != 0) {
    const SteadyClock::duration waited = SteadyClock::now() - start;
    if (waited > kLongestWaitForTurn) {
      Rest(kRestAfterStuckTurn);
      return false;
    }
    Pause(std::clamp<Seconds>(waited / 4, Seconds(0.0005), Seconds(0.02)));
  }
  return true;
}

// The ledger is written before the data, so a kill leaves it too high and never too low. A loss of power may do either,
// so each process counts once for itself.
uint64_t CacheFolder::ReserveIn(File& ledger, uint64_t bytes) const {
  Presence& presence = presence_.Get();
  MutexLock lock(presence.mutex);
  const bool has_counted = std::exchange(presence.has_counted, true);
  lock.Unlock();

  LedgerBytes noted{};
  const bool is_known = has_counted && ledger.ReadAt(0, noted) == noted.size();
  auto used = std::bit_cast<uint64_t>(noted);
  const auto room = [&] { return limit_bytes_ - std::min(used, limit_bytes_); };
  if (!is_known || (room() < bytes && !IsResting())) {
    const SteadyClock::time_point start = SteadyClock::now();
    used = MakeRoom(ledger, bytes);
    // Counting a full folder again and again should take a hundredth of the time at most.
    if (room() < bytes) Rest(kRestWhenFull + 100 * (SteadyClock::now() - start));
  }
  const uint64_t granted = std::min(bytes, room());
  ledger.WriteAt(0, std::bit_cast<LedgerBytes>(used + granted));
  return granted;
}

uint64_t CacheFolder::MakeRoom(const File& ledger, uint64_t bytes) const {
  const std::vector<HeldFile> files = HeldFiles(folder_);
  uint64_t used = BytesInUse(files);
  for (const HeldFile& file : files) {
    if (used + bytes <= limit_bytes_) break;
    const Path content = file.path.parent_path();
    std::error_code ignored;
    if (content == own_ || ledger.locks().FindOther(UsersByte(content)) || !remove(file.path, ignored)) continue;
    used -= file.bytes;
    last_write_time(content, file.content_opened, ignored);  // so that it stays first in line
    remove(content, ignored);                                // once it is empty
  }
  return used;
}

}  // namespace seekless::system
