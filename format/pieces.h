// Checksums of the pieces of a large record's data, by which a part of it can be checked without reading the rest.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "format/bytes.h"
#include "format/hash.h"

namespace seekless::format {

inline constexpr uint16_t kPiecesField = 6;

// Of the field's value.
uint64_t PiecesBytes(uint64_t data_bytes);

// Appends that value to a record, which starts at `start` in `out` and lacks nothing else but its checksums and `data`.
void PutPieces(Bytes data, const Digest& lineage, size_t start, std::vector<uint8_t>& out);

// A record that is read into memory part by part. Methods throw CorruptDataError with the cause alone.
class PartialRecord {
 public:
  // Fills `out` from an offset within the record.
  using Read = std::function<void(uint64_t offset, std::span<uint8_t> out)>;

  // `memory` has the record's length. This reads and checks all but the data or, if that cannot be done, reads it all.
  PartialRecord(std::span<uint8_t> memory, const Digest& lineage, Read read);

  Bytes bytes() const { return memory_; }
  // If so, the data must not be touched before Fetch, and the rest is checked. If not, nothing is checked.
  bool is_partial() const { return !fetched_.empty(); }

  // Reads and checks the pieces under a part of the data, unless that is done.
  void Fetch(Bytes part);

 private:
  std::span<uint8_t> memory_;
  Read read_;
  std::span<uint8_t> data_;
  Bytes checksums_;
  std::vector<bool> fetched_;
};

}  // namespace seekless::format
