// One sample in a shard.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "format/bytes.h"
#include "format/hash.h"
#include "seekless/internal/codec.h"
#include "seekless/types.h"

namespace seekless::format {

inline constexpr std::string_view kRecordMagic = "SKLR";
inline constexpr size_t kRecordHeaderBytes = 56;
inline constexpr size_t kRecordValuesAt = 20;  // in the header, after its checksums
// A record of tiles with this much data has the checksums of format/pieces.h.
inline constexpr uint64_t kLeastBytesInPieces = 256 << 10;

// The source file of a re-encoded record.
struct Original {
  uint64_t bytes = 0;
  uint64_t checksum = 0;  // Checksum(file)

  static Original Of(Bytes file) { return {file.size(), Checksum(file)}; }

  friend bool operator==(const Original&, const Original&) = default;
};

// A field that this release does not know, and may ignore.
struct OtherField {
  uint16_t tag = 0;
  Bytes value;
};

// Refers to bytes that it does not own.
struct Record {
  uint32_t id = 0;
  int32_t label = -1;
  std::string_view path;  // in the source, relative, with '/'
  Codec codec = Codec::kJpeg;
  Size size;                         // after `orientation` is applied
  uint8_t orientation = 1;           // the EXIF orientation that readers apply
  Bytes entry_points;                // empty off the fast path
  std::optional<Original> original;  // absent where `data` holds the source file unchanged
  Bytes data;                        // the image file, or one zstd frame of it
  bool compressed = false;
  bool is_new_tiff = false;  // whether it is a TIFF that releases up to 0.2.0 would take for damaged
  uint32_t file_bytes = 0;   // the length of the image file
  // The values of the pack's fields. format/fields.h writes and reads these three.
  Bytes column_values;
  Bytes other_values;
  Bytes value_sources;
  std::vector<OtherField> other_fields;
  uint32_t other_flags = 0;

  // Sets data, compressed and file_bytes. Files of codecs that may be raw are compressed into `scratch` where that
  // saves an eighth. Set `codec` first.
  void SetFile(Bytes file, std::vector<uint8_t>& scratch);
  // The image file, decompressed into `scratch` if need be. Throws CorruptDataError with the cause alone.
  Bytes File(std::vector<uint8_t>& scratch) const;
  // What tells the file that the record was made from. Throws as File does.
  Original SourceFile(std::vector<uint8_t>& scratch) const {
    return original ? *original : Original::Of(File(scratch));
  }
};

uint64_t EncodedBytes(const Record& record);

// Appends the record to `out`. Throws Error if it is over a limit.
void EncodeRecord(const Record& record, const Digest& lineage, std::vector<uint8_t>& out);

// The whole length of the record that starts at `bytes`, if its header is there, intact and of this lineage.
std::optional<uint32_t> PeekRecord(Bytes bytes, const Digest& lineage);

// The length of its data, once PeekRecord has accepted it.
uint32_t PeekDataBytes(Bytes bytes);

// The checksum in an encoded record's header. It covers the body's checksum, so it identifies the record.
uint64_t RecordChecksum(Bytes bytes);

// Who checks the bytes after the header.
enum class BodyCheck { kParser, kPartialRecord };

// Checks every byte of exactly one record. Throws CorruptDataError with the cause alone, or UnsupportedError.
Record ParseRecord(Bytes bytes, const Digest& lineage, BodyCheck check = BodyCheck::kParser);

}  // namespace seekless::format
