#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace seekless::system {

// Advisory locks on the bytes of an open file or folder, which need not exist. They belong to that opening, not to the
// process, and end when it is closed.
class ByteLocks {
 public:
  enum class Action { kShare, kTake, kWaitAndTake, kRelease };

  struct Range {
    int64_t begin = 0;
    int64_t bytes = 0;  // 0 reaches to the end of any file
  };

  // Borrows the descriptor.
  explicit ByteLocks(int descriptor) : descriptor_(descriptor) {}

  // Returns the errno value, or 0.
  int Apply(Action action, Range range) const;
  // Any one lock of another holder that overlaps the range.
  std::optional<Range> FindOther(Range range) const;
  // Whether the file has been neither removed nor replaced, so that others who open `path` meet these locks.
  bool AreAt(const std::filesystem::path& path) const;

 private:
  int descriptor_;
};

}  // namespace seekless::system
