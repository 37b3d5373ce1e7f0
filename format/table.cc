#include "format/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/limits.h"

namespace seekless::format {
namespace {

constexpr uint8_t kHasEntryPoints = 1;
constexpr uint8_t kReencoded = 2;

void CheckIdAndLabel(uint32_t id, int32_t label, const TableBounds& bounds) {
  if (id >= bounds.id_count) throw CorruptDataError(fmt::format("the id {} is out of range", id));
  if (label < -1 || label >= static_cast<int64_t>(bounds.class_count)) {
    throw CorruptDataError(fmt::format("the label {} of sample {} is out of range", label, id));
  }
}

void ExpectNoMore(const ByteReader& in) {
  if (!in.empty()) throw CorruptDataError("a table is longer than its count says");
}

}  // namespace

void Table::Add(const Record& record, Bytes encoded, uint64_t offset) {
  locations.push_back(
      {record.id, record.label, offset, static_cast<uint32_t>(encoded.size()), RecordChecksum(encoded)});
  details.push_back({std::string(record.path),
                     record.size,
                     record.file_bytes,
                     record.codec,
                     !record.entry_points.empty(),
                     record.original.has_value(),
                     {record.column_values.begin(), record.column_values.end()}});
}

// Tables are stored by column, which compresses better than by row.

std::vector<uint8_t> EncodeLocations(const std::vector<Location>& locations) {
  std::vector<uint8_t> out;
  Put<uint32_t>(out, locations.size());
  for (const Location& location : locations) Put<uint32_t>(out, location.id);
  for (const Location& location : locations) Put<int32_t>(out, location.label);
  for (const Location& location : locations) Put<uint32_t>(out, location.bytes);
  for (const Location& location : locations) Put<uint64_t>(out, location.checksum);
  uint64_t end = 0;
  for (const Location& location : locations) {
    Put<uint64_t>(out, location.offset - end);
    end = location.offset + location.bytes;
  }
  return out;
}

std::vector<Location> ParseLocations(Bytes content, const TableBounds& bounds) {
  ByteReader in(content);
  const auto count = in.Get<uint32_t>();
  ByteReader ids = in.Column<uint32_t>(count);
  ByteReader labels = in.Column<int32_t>(count);
  ByteReader lengths = in.Column<uint32_t>(count);
  ByteReader checksums = in.Column<uint64_t>(count);
  ByteReader gaps = in.Column<uint64_t>(count);
  ExpectNoMore(in);

  std::vector<Location> locations(count);
  uint64_t end = 0;
  for (Location& location : locations) {
    const auto gap = gaps.Get<uint64_t>();
    location = {ids.Get<uint32_t>(), labels.Get<int32_t>(), end + gap, lengths.Get<uint32_t>(),
                checksums.Get<uint64_t>()};
    CheckIdAndLabel(location.id, location.label, bounds);
    end = location.offset + location.bytes;
    if (gap > kMaxShardBytes || location.bytes < kRecordHeaderBytes || location.bytes > kMaxRecordBytes ||
        end > bounds.end_offset) {
      throw CorruptDataError(fmt::format("sample {} has an impossible offset or length", location.id));
    }
  }
  return locations;
}

std::vector<uint8_t> EncodeDetails(const std::vector<Details>& details) {
  std::vector<uint8_t> out;
  for (const Details& entry : details) Put<uint32_t>(out, entry.size.width);
  for (const Details& entry : details) Put<uint32_t>(out, entry.size.height);
  for (const Details& entry : details) Put<uint32_t>(out, entry.file_bytes);
  for (const Details& entry : details) Put<Codec>(out, entry.codec);
  for (const Details& entry : details) {
    Put<uint8_t>(out, (entry.has_entry_points ? kHasEntryPoints : 0) | (entry.reencoded ? kReencoded : 0));
  }
  for (const Details& entry : details) Put<uint16_t>(out, entry.path.size());
  for (const Details& entry : details) PutBytes(out, AsBytes(entry.path));
  if (std::ranges::all_of(details, [](const Details& entry) { return entry.column_values.empty(); })) return out;
  for (const Details& entry : details) Put<uint32_t>(out, entry.column_values.size());
  for (const Details& entry : details) PutBytes(out, entry.column_values);
  return out;
}

std::vector<Details> ParseDetails(Bytes content, size_t record_count) {
  ByteReader in(content);
  const auto count = static_cast<uint32_t>(record_count);
  ByteReader widths = in.Column<uint32_t>(count);
  ByteReader heights = in.Column<uint32_t>(count);
  ByteReader file_lengths = in.Column<uint32_t>(count);
  ByteReader codecs = in.Column<Codec>(count);
  ByteReader traits = in.Column<uint8_t>(count);
  ByteReader path_lengths = in.Column<uint16_t>(count);

  std::vector<Details> details(count);
  for (Details& entry : details) {
    const auto width = widths.Get<uint32_t>();
    const auto height = heights.Get<uint32_t>();
    const auto flags = traits.Get<uint8_t>();
    entry = {std::string(AsText(in.Take(path_lengths.Get<uint16_t>()))),
             {static_cast<int>(width), static_cast<int>(height)},
             file_lengths.Get<uint32_t>(),
             codecs.Get<Codec>(),
             (flags & kHasEntryPoints) != 0,
             (flags & kReencoded) != 0};
    if (!IsValidSide(width) || !IsValidSide(height) || entry.file_bytes > kMaxFileBytes || entry.codec < Codec::kJpeg) {
      throw CorruptDataError("a sample's details hold a value that is out of range");
    }
    if (entry.codec > kLastCodec) {
      throw UnsupportedError(fmt::format("a sample has the unknown codec {}", static_cast<int>(entry.codec)));
    }
  }
  if (in.empty()) return details;
  ByteReader value_lengths = in.Column<uint32_t>(count);
  for (Details& entry : details) PutBytes(entry.column_values, in.Take(value_lengths.Get<uint32_t>()));
  ExpectNoMore(in);
  return details;
}

std::vector<uint8_t> EncodeHoles(const std::vector<Hole>& holes) {
  std::vector<uint8_t> out;
  for (const Hole& hole : holes) {
    Put<uint32_t>(out, hole.id);
    Put<int32_t>(out, hole.label);
    for (const std::string* text : {&hole.path, &hole.cause}) {
      Put<uint16_t>(out, text->size());
      PutBytes(out, AsBytes(*text));
    }
  }
  return out;
}

std::vector<uint8_t> EncodeLost(const std::vector<Hole>& holes) {
  std::vector<uint8_t> out;
  for (const Hole& hole : holes) {
    if (!hole.lost) continue;
    Put<uint32_t>(out, hole.id);
    Put<uint64_t>(out, hole.lost->offset);
    Put<uint32_t>(out, hole.lost->bytes);
    Put<uint64_t>(out, hole.lost->checksum);
  }
  return out;
}

std::vector<Hole> ParseHoles(Bytes content, Bytes lost, const TableBounds& bounds) {
  std::vector<Hole> holes;
  VisitHoles(content, lost, bounds, [&](const Hole& hole) { holes.push_back(hole); });
  return holes;
}

void VisitHoles(Bytes content, Bytes lost, const TableBounds& bounds, const HoleVisitor& visit) {
  Hole hole;
  ByteReader records(lost);
  for (ByteReader in(content); !in.empty();) {
    hole.id = in.Get<uint32_t>();
    hole.label = in.Get<int32_t>();
    CheckIdAndLabel(hole.id, hole.label, bounds);
    hole.path = AsText(in.Take(in.Get<uint16_t>()));
    hole.cause = AsText(in.Take(in.Get<uint16_t>()));
    if (hole.cause.size() > kMaxCauseBytes) throw CorruptDataError("the cause of a hole is too long");
    hole.lost.reset();
    if (!records.empty() && ByteReader(records).Get<uint32_t>() == hole.id) {
      records.Get<uint32_t>();
      hole.lost = LostRecord{records.Get<uint64_t>(), records.Get<uint32_t>(), records.Get<uint64_t>()};
    }
    visit(hole);
  }
  ExpectNoMore(records);
}

Record ParseRecordAt(Bytes bytes, const Digest& lineage, const Location& expected, BodyCheck check) {
  Record record = ParseRecord(bytes, lineage, check);
  if (RecordChecksum(bytes) != expected.checksum || record.id != expected.id || record.label != expected.label) {
    throw CorruptDataError("another record stands in its place");
  }
  return record;
}

}  // namespace seekless::format
