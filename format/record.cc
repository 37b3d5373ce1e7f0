#include "format/record.h"

#include <fmt/core.h>

#include "format/compression.h"
#include "format/limits.h"
#include "format/pieces.h"
#include "seekless/text.h"

namespace seekless::format {
namespace {

// The header is: magic, its own checksum, the body's checksum, then the values.
constexpr size_t kHeaderChecksumAt = 4;
constexpr size_t kBodyChecksumAt = 12;
constexpr size_t kLengthsAt = 40;

constexpr uint32_t kCompressedRecord = 1;
constexpr uint32_t kNewTiffRecord = 2;
constexpr uint32_t kRequiredRecordFlags = 0xffff;

constexpr uint16_t kEntryPointsField = 1;
constexpr uint16_t kOriginalField = 2;
constexpr uint16_t kColumnValuesField = 3;
constexpr uint16_t kOtherValuesField = 4;
constexpr uint16_t kValueSourcesField = 5;
constexpr uint16_t kRequiredField = 0x8000;
constexpr size_t kFieldHeaderBytes = 6;
static_assert(sizeof(Original) == 16);

bool HasPieces(const Record& record) { return IsTiled(record.codec) && record.data.size() >= kLeastBytesInPieces; }

uint64_t FieldsBytes(const Record& record) {
  uint64_t bytes = record.original ? kFieldHeaderBytes + sizeof(Original) : 0;
  if (HasPieces(record)) bytes += kFieldHeaderBytes + PiecesBytes(record.data.size());
  for (const Bytes value : {record.entry_points, record.column_values, record.other_values, record.value_sources}) {
    bytes += value.empty() ? 0 : kFieldHeaderBytes + value.size();
  }
  for (const OtherField& field : record.other_fields) bytes += kFieldHeaderBytes + field.value.size();
  return bytes;
}

void PutField(uint16_t tag, Bytes value, std::vector<uint8_t>& out) {
  Put<uint16_t>(out, tag);
  Put<uint32_t>(out, value.size());
  PutBytes(out, value);
}

uint64_t HeaderChecksum(Bytes record, const Digest& lineage) {
  return Checksum(record.subspan(kBodyChecksumAt, kRecordHeaderBytes - kBodyChecksumAt), lineage.Seed());
}

void ParseFields(Bytes fields, Record& record) {
  for (ByteReader in(fields); !in.empty();) {
    const auto tag = in.Get<uint16_t>();
    const Bytes value = in.Take(in.Get<uint32_t>());
    if (tag == kEntryPointsField) {
      record.entry_points = value;
    } else if (tag == kOriginalField) {
      ByteReader original(value);
      record.original = Original{original.Get<uint64_t>(), original.Get<uint64_t>()};
    } else if (tag == kColumnValuesField) {
      record.column_values = value;
    } else if (tag == kOtherValuesField) {
      record.other_values = value;
    } else if (tag == kValueSourcesField) {
      record.value_sources = value;
    } else if (tag & kRequiredField) {
      throw UnsupportedError(fmt::format("sample {} has the unknown required field {}", record.id, tag));
    } else if (tag != kPiecesField || !IsTiled(record.codec)) {
      record.other_fields.push_back({tag, value});
    }
  }
}

}  // namespace

void Record::SetFile(Bytes file, std::vector<uint8_t>& scratch) {
  data = file;
  file_bytes = static_cast<uint32_t>(file.size());
  compressed = false;
  if (codec != Codec::kBmp && codec != Codec::kPnm && codec != Codec::kTiff) return;
  Compress(file, scratch);
  compressed = scratch.size() < file.size() - file.size() / 8;
  if (compressed) data = scratch;
}

Bytes Record::File(std::vector<uint8_t>& scratch) const {
  if (!compressed) return data;
  Decompress(data, file_bytes, scratch);
  return scratch;
}

uint64_t EncodedBytes(const Record& record) {
  return kRecordHeaderBytes + record.path.size() + FieldsBytes(record) + record.data.size();
}

void EncodeRecord(const Record& record, const Digest& lineage, std::vector<uint8_t>& out) {
  if (record.path.size() > kMaxPathBytes || record.file_bytes > kMaxFileBytes ||
      EncodedBytes(record) > kMaxRecordBytes) {
    throw Error(Printable(record.path) + ": the file or its path is too long for a record");
  }
  const size_t start = out.size();
  PutBytes(out, AsBytes(kRecordMagic));
  Put<uint64_t>(out, 0);
  Put<uint64_t>(out, 0);
  Put<uint32_t>(out, record.id);
  Put<int32_t>(out, record.label);
  Put<uint32_t>(out, record.size.width);
  Put<uint32_t>(out, record.size.height);
  Put<uint32_t>(out, record.file_bytes);
  Put<uint16_t>(out, record.path.size());
  Put<uint32_t>(out, FieldsBytes(record));
  Put<uint32_t>(out, record.data.size());
  Put<Codec>(out, record.codec);
  Put<uint8_t>(out, record.orientation);
  Put<uint32_t>(out, (record.compressed ? kCompressedRecord : 0) | (record.is_new_tiff ? kNewTiffRecord : 0) |
                         record.other_flags);

  PutBytes(out, AsBytes(record.path));
  if (!record.entry_points.empty()) PutField(kEntryPointsField, record.entry_points, out);
  if (record.original)
    PutField(kOriginalField, {reinterpret_cast<const uint8_t*>(&*record.original), sizeof(Original)}, out);
  if (!record.column_values.empty()) PutField(kColumnValuesField, record.column_values, out);
  if (!record.other_values.empty()) PutField(kOtherValuesField, record.other_values, out);
  if (!record.value_sources.empty()) PutField(kValueSourcesField, record.value_sources, out);
  for (const OtherField& field : record.other_fields) PutField(field.tag, field.value, out);
  if (HasPieces(record)) {
    Put<uint16_t>(out, kPiecesField);
    Put<uint32_t>(out, PiecesBytes(record.data.size()));
    PutPieces(record.data, lineage, start, out);
  }
  PutBytes(out, record.data);

  const std::span<uint8_t> encoded = std::span(out).subspan(start);
  const uint64_t body_checksum = Checksum(encoded.subspan(kRecordHeaderBytes));
  std::memcpy(&encoded[kBodyChecksumAt], &body_checksum, sizeof body_checksum);
  const uint64_t header_checksum = HeaderChecksum(encoded, lineage);
  std::memcpy(&encoded[kHeaderChecksumAt], &header_checksum, sizeof header_checksum);
}

uint64_t RecordChecksum(Bytes bytes) {
  ByteReader in(bytes);
  in.Take(kHeaderChecksumAt);
  return in.Get<uint64_t>();
}

std::optional<uint32_t> PeekRecord(Bytes bytes, const Digest& lineage) {
  if (bytes.size() < kRecordHeaderBytes || !AsText(bytes).starts_with(kRecordMagic)) return std::nullopt;
  if (RecordChecksum(bytes) != HeaderChecksum(bytes, lineage)) return std::nullopt;
  ByteReader lengths(bytes.subspan(kLengthsAt));
  uint64_t total = kRecordHeaderBytes + lengths.Get<uint16_t>();
  total += lengths.Get<uint32_t>();
  total += lengths.Get<uint32_t>();
  if (total > kMaxRecordBytes) return std::nullopt;
  return static_cast<uint32_t>(total);
}

uint32_t PeekDataBytes(Bytes bytes) {
  return ByteReader(bytes.subspan(kLengthsAt + sizeof(uint16_t) + sizeof(uint32_t))).Get<uint32_t>();
}

Record ParseRecord(Bytes bytes, const Digest& lineage, BodyCheck check) {
  const std::optional<uint32_t> length = PeekRecord(bytes, lineage);
  if (!length) throw CorruptDataError("the record's header is damaged, or of another pack");
  if (*length != bytes.size()) throw CorruptDataError("the record has another length than expected");
  ByteReader in(bytes.subspan(kBodyChecksumAt));
  const auto body_checksum = in.Get<uint64_t>();
  if (check == BodyCheck::kParser && body_checksum != Checksum(bytes.subspan(kRecordHeaderBytes))) {
    throw CorruptDataError("the record's checksum does not match its data");
  }

  Record record;
  record.id = in.Get<uint32_t>();
  record.label = in.Get<int32_t>();
  const auto width = in.Get<uint32_t>();
  const auto height = in.Get<uint32_t>();
  record.file_bytes = in.Get<uint32_t>();
  const auto path_bytes = in.Get<uint16_t>();
  const auto fields_bytes = in.Get<uint32_t>();
  const auto data_bytes = in.Get<uint32_t>();
  record.codec = in.Get<Codec>();
  record.orientation = in.Get<uint8_t>();
  const auto flags = in.Get<uint32_t>();
  if (flags & kRequiredRecordFlags & ~(kCompressedRecord | kNewTiffRecord)) {
    throw UnsupportedError(fmt::format("sample {} has the unknown required flags {:#x}", record.id, flags));
  }
  if (record.codec > kLastCodec) {
    throw UnsupportedError(
        fmt::format("sample {} has the unknown codec {}", record.id, static_cast<int>(record.codec)));
  }
  record.compressed = flags & kCompressedRecord;
  record.is_new_tiff = flags & kNewTiffRecord;
  record.other_flags = flags & ~kRequiredRecordFlags;
  if (record.id >= kMaxIds || record.label < -1 || !IsValidSide(width) || !IsValidSide(height) ||
      record.codec < Codec::kJpeg || record.orientation < 1 || record.orientation > 8 ||
      record.file_bytes > kMaxFileBytes || (!record.compressed && record.file_bytes != data_bytes)) {
    throw CorruptDataError("the record's header holds a value that is out of range");
  }
  record.size = {static_cast<int>(width), static_cast<int>(height)};
  record.path = AsText(in.Take(path_bytes));
  ParseFields(in.Take(fields_bytes), record);
  record.data = in.Take(data_bytes);
  return record;
}

}  // namespace seekless::format
