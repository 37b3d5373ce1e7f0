#include "converter/workspace/lock.h"

#include <cerrno>
#include <thread>

namespace seekless::converter {
namespace {

constexpr std::string_view kLockName = "lock";
constexpr std::string_view kTurnName = "turn";

constexpr int64_t kSharedStateByte = 0;
constexpr int64_t kFirstPartByte = 1;

using LockAction = system::ByteLocks::Action;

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
  return !supported_ || file_->locks().AreAt(path_);
}

bool WorkLock::Uses(std::string_view name) const { return name == kLockName || (turn_ && name == kTurnName); }

void WorkLock::LockSharedState() {
  Set(LockAction::kWaitAndTake, kSharedStateByte);
  if (part_.count > 1) turn_.emplace(path_.parent_path() / kTurnName, part_.number, turn_patience_);
}

void WorkLock::UnlockSharedState() {
  turn_.reset();
  Set(LockAction::kRelease, kSharedStateByte);
}

bool WorkLock::TryLockPart() { return Set(LockAction::kTake, kFirstPartByte + part_.number); }

bool WorkLock::OthersAreRunning() const { return file_->locks().FindOther({.begin = kFirstPartByte}).has_value(); }

void WorkLock::Remove() {
  fs_.Remove(path_);
  file_.reset();
  turn_.reset();
}

bool WorkLock::Set(LockAction action, int64_t byte) {
  const int code = supported_ ? file_->locks().Apply(action, {byte, 1}) : 0;
  if (code == EAGAIN || code == EACCES) return false;
  if (code == ENOLCK || code == ENOSYS || code == EOPNOTSUPP || code == EINVAL) {
    supported_ = false;
  } else if (code != 0) {
    system::ThrowIoError("lock", path_, code);
  }
  return true;
}

}  // namespace seekless::converter
