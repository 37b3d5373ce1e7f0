// Progress on stderr: a bar on a terminal, and a plain line now and then anywhere else.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace seekless::tools {

// Thread-safe, and cheap enough to update for every sample.
class ProgressBar {
 public:
  explicit ProgressBar(bool quiet);  // if quiet, it shows notes only
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  // `total_bytes` is 0 where it is unknown, and `images` where they are not counted. Rates and the time left are
  // measured from the first update of each `stage`, so a resumed run does not count earlier work.
  void Update(std::string_view stage, uint64_t done_bytes, uint64_t total_bytes, uint64_t images = 0);

  // Prints a line on stderr that stays above the bar.
  void Note(std::string_view line);

  // Removes the bar, before other output. The next update brings it back.
  void Clear();

 private:
  using Clock = std::chrono::steady_clock;
  struct Mark {
    Clock::time_point time;
    uint64_t bytes = 0;
    uint64_t images = 0;
  };

  std::string Describe(const Mark& now, uint64_t total_bytes) const;
  void Erase();

  const bool quiet_;
  const bool terminal_;
  std::mutex mutex_;
  std::string stage_;
  Mark start_;
  Clock::time_point shown_at_;
  bool bar_visible_ = false;
};

}  // namespace seekless::tools
