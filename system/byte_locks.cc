#include "system/byte_locks.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace seekless::system {
namespace {

struct flock LockRequest(int type, ByteLocks::Range range) {
  return {.l_type = static_cast<int16_t>(type), .l_whence = SEEK_SET, .l_start = range.begin, .l_len = range.bytes};
}

}  // namespace

int ByteLocks::Apply(Action action, Range range) const {
  const int type = action == Action::kShare ? F_RDLCK : action == Action::kRelease ? F_UNLCK : F_WRLCK;
  const int command = action == Action::kWaitAndTake ? F_OFD_SETLKW : F_OFD_SETLK;
  struct flock request = LockRequest(type, range);
  return TEMP_FAILURE_RETRY(fcntl(descriptor_, command, &request)) == 0 ? 0 : errno;
}

std::optional<ByteLocks::Range> ByteLocks::FindOther(Range range) const {
  struct flock found = LockRequest(F_WRLCK, range);
  if (fcntl(descriptor_, F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK) return std::nullopt;
  return Range{found.l_start, found.l_len};
}

bool ByteLocks::AreAt(const std::filesystem::path& path) const {
  struct stat held {};
  struct stat named {};
  return fstat(descriptor_, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace seekless::system
