#include "converter/workspace/lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <thread>

namespace seekless::converter {
namespace {

constexpr std::string_view kLockName = "lock";
constexpr std::string_view kTurnName = "turn";

constexpr uint64_t kSharedStateByte = 0;
constexpr uint64_t kFirstPartByte = 1;

// A length of 0 reaches to the end of any file.
struct flock ByteRange(int16_t type, uint64_t start, uint64_t length) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(start);
  range.l_len = static_cast<off_t>(length);
  return range;
}

}  // namespace

WorkLock::WorkLock(system::FileSystem& fs, const Path& folder, Part part, std::chrono::milliseconds turn_patience)
    : fs_(fs), path_(folder / kLockName), part_(part), turn_patience_(turn_patience) {
  // A converter that finishes removes the file and the folder. A mount may remember them for a few seconds.
  constexpr int kMostMisses = 100;
  constexpr std::chrono::milliseconds kPause{50};
  for (int misses = 0;; std::this_thread::sleep_for(kPause)) {
    try {
      if (TryStart()) return;
    } catch (const IoError& error) {
      const bool is_gone = error.code() == ENOENT || error.code() == EEXIST || error.code() == ESTALE;
      if (!is_gone || ++misses == kMostMisses) throw;
    }
  }
}

bool WorkLock::TryStart() {
  turn_.reset();
  fs_.CreateDirectory(path_.parent_path());
  file_ = fs_.Open(path_, system::Access::kUpdate);
  LockSharedState();
  return !supported_ || IsStillAtPath();
}

bool WorkLock::Uses(std::string_view name) const { return name == kLockName || (turn_ && name == kTurnName); }

void WorkLock::LockSharedState() {
  Set(F_OFD_SETLKW, F_WRLCK, kSharedStateByte);
  if (part_.count > 1) turn_.emplace(path_.parent_path() / kTurnName, part_.number, turn_patience_);
}

void WorkLock::UnlockSharedState() {
  turn_.reset();
  Set(F_OFD_SETLK, F_UNLCK, kSharedStateByte);
}

bool WorkLock::TryLockPart() { return Set(F_OFD_SETLK, F_WRLCK, kFirstPartByte + part_.number); }

bool WorkLock::OthersAreRunning() const {
  struct flock range = ByteRange(F_WRLCK, kFirstPartByte, 0);
  return fcntl(file_->descriptor(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

void WorkLock::Remove() {
  fs_.Remove(path_);
  file_.reset();
  turn_.reset();
}

bool WorkLock::Set(int command, int16_t type, uint64_t byte) {
  struct flock range = ByteRange(type, byte, 1);
  while (supported_ && fcntl(file_->descriptor(), command, &range) != 0) {
    if (errno == EAGAIN || errno == EACCES) return false;
    if (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP || errno == EINVAL) {
      supported_ = false;
    } else if (errno != EINTR) {
      system::ThrowIoError("lock", path_, errno);
    }
  }
  return true;
}

bool WorkLock::IsStillAtPath() const {
  struct stat held {};
  struct stat named {};
  if (fstat(file_->descriptor(), &held) != 0 || stat(path_.c_str(), &named) != 0) return false;
  return held.st_ino == named.st_ino;
}

}  // namespace seekless::converter
