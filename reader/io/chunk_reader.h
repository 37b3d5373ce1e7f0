#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "reader/io/load.h"
#include "reader/io/shard_files.h"
#include "system/aligned_buffer.h"

namespace seekless::reader {

// Fills chunks. Use one for each thread.
class ChunkReader {
 public:
  ChunkReader(const format::Index& index, ShardFiles& files, system::ReadingStyle style,
              const std::atomic<bool>& cancelled)
      : index_(index), files_(files), style_(style), cancelled_(cancelled) {}

  // Retries a failed read a few times. If it keeps failing, saves each record that can be read, and sets load.error.
  void Read(Load& load);

 private:
  void ReadWhole(Load& load);
  void Salvage(Load& load);
  void CopyRecords(Load& load, uint32_t first_read, uint32_t end_read);
  // `out` gets the whole blocks that hold these reads' records.
  void ReadRange(Load& load, uint32_t first_read, uint32_t end_read, std::span<uint8_t> out);

  const format::Index& index_;
  ShardFiles& files_;
  system::ReadingStyle style_;
  const std::atomic<bool>& cancelled_;
  system::AlignedBuffer scratch_;
  // Neighbouring chunks share a block. Reading it again would cost a hard disk a rotation.
  std::optional<std::pair<uint32_t, uint64_t>> last_block_place_;  // shard and offset
  std::array<uint8_t, system::kAlignment> last_block_{};
};

}  // namespace seekless::reader
