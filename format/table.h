// The list of a shard's samples, which the shard and the index both hold.
// Parsers throw CorruptDataError with the cause alone.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/bytes.h"
#include "format/record.h"
#include "seekless/internal/codec.h"
#include "seekless/types.h"

namespace seekless::format {

// What a reader needs of a record.
struct Location {
  uint32_t id = 0;
  int32_t label = -1;
  uint64_t offset = 0;
  uint32_t bytes = 0;
  uint64_t checksum = 0;  // RecordChecksum

  friend bool operator==(const Location&, const Location&) = default;
};

// What names and describes a record without reading it.
struct Details {
  std::string path;
  Size size;
  uint32_t file_bytes = 0;
  Codec codec = Codec::kJpeg;
  bool has_entry_points = false;
  bool reencoded = false;
  std::vector<uint8_t> column_values;

  friend bool operator==(const Details&, const Details&) = default;
};

// The place and the identity of a record that a repair gave up. All zero if no table listed it.
struct LostRecord {
  uint64_t offset = 0;
  uint32_t bytes = 0;
  uint64_t checksum = 0;

  friend bool operator==(const LostRecord&, const LostRecord&) = default;
};

// An id without a record: a file that was rejected, or a record that was lost.
struct Hole {
  uint32_t id = 0;
  int32_t label = -1;
  std::string path;  // empty if unknown
  std::string cause;
  std::optional<LostRecord> lost;

  friend bool operator==(const Hole&, const Hole&) = default;
};

// The cause of a lost record starts with these words. In a pack of release 0.1.0, nothing else marks it.
inline constexpr std::string_view kLostCause = "lost to damage";
// Whether a repair made the hole, and not the converter.
inline bool IsLost(const Hole& hole) { return hole.lost || hole.cause.starts_with(kLostCause); }

// Of a hole in a table, without its path and cause.
inline constexpr uint64_t kHoleHeaderBytes = 12;

struct Table {
  std::vector<Location> locations;  // by rising offset
  std::vector<Details> details;     // aligned with `locations`
  std::vector<Hole> holes;

  // `encoded` is the whole of `record`, which lies at `offset`.
  void Add(const Record& record, Bytes encoded, uint64_t offset);

  friend bool operator==(const Table&, const Table&) = default;
};

std::vector<uint8_t> EncodeLocations(const std::vector<Location>& locations);
std::vector<uint8_t> EncodeDetails(const std::vector<Details>& details);
std::vector<uint8_t> EncodeHoles(const std::vector<Hole>& holes);
std::vector<uint8_t> EncodeLost(const std::vector<Hole>& holes);

// What a table's values must stay below.
struct TableBounds {
  uint32_t id_count = 0;
  size_t class_count = 0;
  uint64_t end_offset = 0;
};

std::vector<Location> ParseLocations(Bytes content, const TableBounds& bounds);
std::vector<Details> ParseDetails(Bytes content, size_t record_count);
std::vector<Hole> ParseHoles(Bytes content, Bytes lost, const TableBounds& bounds);

// As ParseHoles, for one hole at a time.
using HoleVisitor = std::function<void(const Hole&)>;
void VisitHoles(Bytes content, Bytes lost, const TableBounds& bounds, const HoleVisitor& visit);

// Checks every byte of a record, and that it is the one expected. Throws as ParseRecord does.
Record ParseRecordAt(Bytes bytes, const Digest& lineage, const Location& expected,
                     BodyCheck check = BodyCheck::kParser);

}  // namespace seekless::format
