#pragma once

#include <cstdint>
#include <span>

namespace seekless::system {

// Page-aligned memory for direct reads, committed as it is touched. A forked child does not inherit it, since a fork
// during a direct read into ordinary memory can corrupt the data.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(size_t bytes);
  AlignedBuffer(AlignedBuffer&& other) noexcept;
  AlignedBuffer& operator=(AlignedBuffer&& other) noexcept;
  ~AlignedBuffer();

  uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  std::span<uint8_t> span() const { return bytes_; }

 private:
  std::span<uint8_t> bytes_;
};

// Has the kernel supply the pages under aligned memory now, if it can, so that their first use does not wait.
void Populate(std::span<uint8_t> memory);

}  // namespace seekless::system
