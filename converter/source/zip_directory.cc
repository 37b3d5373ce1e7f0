#include "converter/source/zip_directory.h"

#include <algorithm>

#include "format/bytes.h"

namespace seekless::converter {
namespace {

constexpr uint32_t kSeeZip64Field = UINT32_MAX;

// Throws CorruptDataError beyond the end of the record.
template <typename T>
T ZipField(std::string_view record, size_t offset) {
  format::ByteReader in(format::AsBytes(record));
  in.Take(offset);
  return in.Get<T>();
}

uint64_t HeaderOffset(std::string_view entry, std::string_view extra_fields) {
  const auto offset = ZipField<uint32_t>(entry, 42);
  if (offset != kSeeZip64Field) return offset;
  for (format::ByteReader in(format::AsBytes(extra_fields));;) {
    const bool is_zip64 = in.Get<uint16_t>() == 1;
    const std::string_view field = format::AsText(in.Take(in.Get<uint16_t>()));
    // It has the entry's two lengths first, each only if it needs 64 bits.
    const size_t lengths = size_t{ZipField<uint32_t>(entry, 20) == kSeeZip64Field} +
                           size_t{ZipField<uint32_t>(entry, 24) == kSeeZip64Field};
    if (is_zip64) return ZipField<uint64_t>(field, lengths * sizeof(uint64_t));
  }
}

}  // namespace

std::optional<ZipEnd> ParseZipEnd(std::string_view tail, uint64_t file_bytes) try {
  constexpr size_t kZip64RecordsBytes = 56 + 20;
  size_t at = tail.rfind("PK\5\6");
  if (at == std::string_view::npos) return {};
  const bool is_zip64 = at >= kZip64RecordsBytes && tail.substr(at - kZip64RecordsBytes).starts_with("PK\6\6");
  if (is_zip64) at -= kZip64RecordsBytes;
  const std::string_view record = tail.substr(at);
  const uint64_t entries = is_zip64 ? ZipField<uint64_t>(record, 32) : ZipField<uint16_t>(record, 10);
  const uint64_t bytes = is_zip64 ? ZipField<uint64_t>(record, 40) : ZipField<uint32_t>(record, 12);
  const uint64_t stated_at = is_zip64 ? ZipField<uint64_t>(record, 48) : ZipField<uint32_t>(record, 16);
  const uint64_t directory_end = file_bytes - record.size();
  if (bytes > directory_end || stated_at > directory_end - bytes) return {};
  return ZipEnd{entries, directory_end - bytes, bytes, directory_end - bytes - stated_at};
} catch (const CorruptDataError&) {
  return {};
}

std::vector<ZipMember> ReadZipDirectory(const system::Descriptor& file, const ZipEnd& end) try {
  constexpr uint64_t kMostDirectoryBytes = 1 << 30;
  constexpr size_t kEntryBytes = 46;
  if (end.directory_bytes > kMostDirectoryBytes) return {};
  const std::string directory = file.Peek(end.directory_at, end.directory_bytes);
  std::vector<ZipMember> members;
  for (format::ByteReader in(format::AsBytes(directory)); !in.empty();) {
    const std::string_view entry = format::AsText(in.Take(kEntryBytes));
    if (!entry.starts_with("PK\1\2")) return {};
    const std::string_view name = format::AsText(in.Take(ZipField<uint16_t>(entry, 28)));
    const std::string_view extra_fields = format::AsText(in.Take(ZipField<uint16_t>(entry, 30)));
    in.Take(ZipField<uint16_t>(entry, 32));  // a comment
    members.push_back({end.prefix_bytes + HeaderOffset(entry, extra_fields), std::string(name)});
  }
  std::ranges::sort(members, {}, &ZipMember::header_at);
  return members;
} catch (const CorruptDataError&) {
  return {};
}

}  // namespace seekless::converter
