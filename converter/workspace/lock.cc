#include "converter/workspace/lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace seekless::converter {
namespace {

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

WorkLock::WorkLock(format::FileSystem& fs, format::Path path) : fs_(fs), path_(std::move(path)) {
  // The converter that we waited for may have finished, and removed the file.
  do {
    fs_.CreateDirectory(path_.parent_path());
    file_ = fs_.Open(path_, format::Access::kUpdate);
    LockSharedState();
  } while (supported_ && !IsStillAtPath());
}

void WorkLock::LockSharedState() { Set(F_OFD_SETLKW, F_WRLCK, kSharedStateByte); }

void WorkLock::UnlockSharedState() { Set(F_OFD_SETLK, F_UNLCK, kSharedStateByte); }

bool WorkLock::TryLockPart(uint32_t part) { return Set(F_OFD_SETLK, F_WRLCK, kFirstPartByte + part); }

bool WorkLock::OthersAreRunning() const {
  struct flock range = ByteRange(F_WRLCK, kFirstPartByte, 0);
  return fcntl(file_->descriptor(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

void WorkLock::Remove() {
  fs_.Remove(path_);
  file_.reset();
}

bool WorkLock::Set(int command, int16_t type, uint64_t byte) {
  struct flock range = ByteRange(type, byte, 1);
  while (supported_ && fcntl(file_->descriptor(), command, &range) != 0) {
    if (errno == EAGAIN || errno == EACCES) return false;
    if (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP || errno == EINVAL) {
      supported_ = false;
    } else if (errno != EINTR) {
      format::ThrowIoError("lock", path_, errno);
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
