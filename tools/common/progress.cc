#include "common/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/units.h"

namespace seekless::tools {
namespace {

constexpr std::chrono::milliseconds kBarInterval{100};
constexpr std::chrono::milliseconds kLineInterval{10'000};
constexpr size_t kBarCells = 16;
constexpr double kSecondsForRate = 0.5;  // any sooner, and a rate is mostly noise

bool StderrIsTerminal() {
  const char* const type = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (type == nullptr || std::string_view(type) != "dumb");
}

size_t TerminalColumns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// Unlike fmt::print, this lets the work go on when nobody can read stderr.
void WriteToStderr(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

ProgressBar::ProgressBar(bool quiet) : quiet_(quiet), terminal_(StderrIsTerminal()) {}

void ProgressBar::Update(std::string_view stage, uint64_t done_bytes, uint64_t total_bytes, uint64_t images) {
  if (quiet_) return;
  const std::lock_guard lock(mutex_);
  const Mark now{Clock::now(), done_bytes, images};
  if (stage != stage_) {
    stage_ = stage;
    start_ = now;
  } else if (now.time - shown_at_ < (terminal_ ? kBarInterval : kLineInterval)) {
    return;
  }
  shown_at_ = now.time;
  const std::string text = Describe(now, total_bytes);
  // A line that wrapped could not be drawn over.
  WriteToStderr(terminal_ ? fmt::format("\r{}\x1b[K", text.substr(0, TerminalColumns() - 1)) : text + "\n");
  bar_visible_ = terminal_;
}

void ProgressBar::Note(std::string_view line) {
  const std::lock_guard lock(mutex_);
  Erase();
  WriteToStderr(fmt::format("{}\n", line));
}

void ProgressBar::Clear() {
  const std::lock_guard lock(mutex_);
  Erase();
}

std::string ProgressBar::Describe(const Mark& now, uint64_t total_bytes) const {
  std::string text = stage_;
  if (total_bytes > 0) {
    const double share = std::min(1.0, static_cast<double>(now.bytes) / total_bytes);
    if (terminal_)
      text += fmt::format(" [{:<{}}]", std::string(static_cast<size_t>(share * kBarCells), '#'), kBarCells);
    text += fmt::format(" {}% of {}", static_cast<int>(share * 100), FormatBytes(total_bytes));
  } else if (now.images > 0) {
    text += " " + FormatCount(now.images, "image");
  }
  const double seconds = std::chrono::duration<double>(now.time - start_.time).count();
  if (seconds < kSecondsForRate) return text;
  if (now.images > start_.images) {
    text += fmt::format(", {} images/s", FormatCount(static_cast<uint64_t>((now.images - start_.images) / seconds)));
  }
  if (now.bytes > start_.bytes) {
    const double rate = (now.bytes - start_.bytes) / seconds;
    text += fmt::format(", {:.0f} MB/s", rate / 1e6);
    if (total_bytes > now.bytes) text += fmt::format(", {} left", FormatDuration((total_bytes - now.bytes) / rate));
  }
  return text;
}

void ProgressBar::Erase() {
  if (bar_visible_) WriteToStderr("\r\x1b[K");
  bar_visible_ = false;
}

}  // namespace seekless::tools
