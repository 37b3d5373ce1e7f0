#pragma once

#include <cstdint>

#include "system/volume.h"

namespace seekless::system {

// The kernel's page cache, as it concerns one open file.
class PageCache final : public FileCache {
 public:
  // Borrows the descriptor.
  explicit PageCache(int descriptor) : descriptor_(descriptor) {}

  bool IsBypassed() const override;
  bool IsLocal() const override;
  // The kernel tells only those who own the file or may write to it. For others a few pages are tried, until one is
  // missing. That needs StopReadAhead first.
  Residency ResidencyOf(uint64_t begin, uint64_t end) const override;
  bool WasMiss(std::chrono::nanoseconds elapsed) const override;
  void Prefetch(uint64_t begin, uint64_t end) const override;
  void Drop(uint64_t offset, uint64_t bytes) const override;

  void StopReadAhead() const;
  void StartWriteBack(uint64_t offset, uint64_t bytes) const;
  // Waits until the range is on its way to the platter. Returns the errno value if it was lost, which a later sync
  // would not report again, and otherwise 0.
  [[nodiscard]] int WriteBack(uint64_t offset, uint64_t bytes) const;

 private:
  int descriptor_;
};

}  // namespace seekless::system
