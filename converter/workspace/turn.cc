#include "converter/workspace/turn.h"

#include <fmt/core.h>

#include "system/descriptor.h"
#include "system/threads.h"

namespace seekless::converter {
namespace {

constexpr int kBeatsInPatience = 10;
constexpr std::chrono::milliseconds kPollInterval{20};
constexpr size_t kMostTurnBytes = 64;

}  // namespace

Turn::Turn(Path path, uint32_t part, std::chrono::milliseconds patience)
    : path_(std::move(path)), owner_(fmt::format("part {},", part)), patience_(patience) {
  Wait();
  heartbeat_ = system::StartThread({"seekless-turn"}, [this, released = released_.get_future().share()] {
    for (uint64_t beat = 1; released.wait_for(patience_ / kBeatsInPatience) == std::future_status::timeout; ++beat) {
      Write(0, beat);
    }
  });
}

Turn::~Turn() {
  released_.set_value();
  heartbeat_.join();
  unlink(path_.c_str());
}

void Turn::Wait() {
  using Clock = std::chrono::steady_clock;
  std::string seen;
  Clock::time_point seen_at = Clock::now();
  for (bool took_over = false;; std::this_thread::sleep_for(kPollInterval)) {
    if (Write(O_CREAT | O_EXCL, 0)) {
      if (!std::exchange(took_over, false)) return;
      // Another waiter may have given up on the holder at the same moment, and removed this file in place of that one.
      std::this_thread::sleep_for(patience_ / kBeatsInPatience);
      if (Read().starts_with(owner_)) return;
    } else if (errno != EEXIST) {
      system::ThrowIoError("create", path_, errno);
    }
    const Clock::time_point before_reading = Clock::now();  // so that a pause of this process is not the holder's
    if (std::string content = Read(); content != seen) {
      seen = std::move(content);
      seen_at = Clock::now();
    }
    if (seen.starts_with(owner_) || before_reading - seen_at > patience_) {
      if (unlink(path_.c_str()) != 0 && errno != ENOENT) system::ThrowIoError("remove", path_, errno);
      took_over = true;
      seen_at = Clock::now();
    }
  }
}

// Other machines see a change once the file is closed.
bool Turn::Write(int flags, uint64_t beat) const {
  const int file = open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
  if (file < 0) return false;
  const std::string content = fmt::format("{} beat {}\n", owner_, beat);
  const bool written = write(file, content.data(), content.size()) == std::ssize(content);
  return close(file) == 0 && written;
}

std::string Turn::Read() const { return system::Descriptor(path_.c_str()).Peek(0, kMostTurnBytes); }

}  // namespace seekless::converter
