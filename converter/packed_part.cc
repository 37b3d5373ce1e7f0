#include "converter/packed_part.h"

#include <map>

namespace seekless::converter {

bool PartMatchesSources(const format::Index& index, Part part, const Listing& listing, const Sources& sources) {
  std::map<FileKey, format::Original> unmatched;
  std::vector<uint8_t> buffer;
  std::vector<uint8_t> scratch;
  for (uint32_t position = 0; position < index.size(); ++position) {
    if (!part.Owns(index.ShardOf(position))) continue;
    const format::Record record = index.ReadRecord(position, buffer);
    unmatched[listing.images[record.id].key] = record.SourceFile(scratch);
    format::ByteReader checksums(record.value_sources);
    for (const std::optional<FieldFile>& file : listing.images[record.id].field_files) {
      const auto checksum = checksums.Get<uint64_t>();
      if (file) unmatched[file->key] = {file->bytes, checksum};
    }
  }
  const auto take = [&](const SourceFile& file, const FileContents& contents) {
    if (unmatched.at(file.key) == contents.SourceFile()) unmatched.erase(file.key);
  };
  for (const auto& source : sources) {
    source->Scan({.wants = [&](const SourceFile& file) { return unmatched.contains(file.key); }, .take = take});
  }
  return unmatched.empty();
}

}  // namespace seekless::converter
