#include "converter/samples/pack_source.h"

#include "converter/fields/brought_values.h"
#include "converter/workspace/target.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

// With fields, a sample weighs more than its image file.
uint64_t SampleBytes(const format::Index& index, uint32_t position, const format::Details& details) {
  return index.manifest().description.fields.empty() ? details.file_bytes : index.record_bytes()[position];
}

FileContents ContentsOf(const format::Record& record, std::span<const Field> fields) {
  std::vector<uint8_t> scratch;
  const format::Bytes file = record.File(scratch);
  FileContents contents{.bytes = {file.begin(), file.end()},
                        .belongings = {EncodeBroughtValues(fields, record), record.original}};
  for (const format::OtherField& field : record.other_fields) {
    contents.belongings.other_fields.emplace_back(field.tag, std::vector(field.value.begin(), field.value.end()));
  }
  contents.belongings.other_flags = record.other_flags;
  return contents;
}

}  // namespace

PackSource::PackSource(system::FileSystem& fs, const Path& pack, uint32_t number) : index_(fs, pack), number_(number) {
  const format::Description& description = index_.manifest().description;
  traits_.most_images = description.id_count;
  traits_.change_stamp = index_.manifest().Fingerprint().Hex();
  traits_.samples = {Printable(pack.native()), description.classes, description.fields, description.packing};
  for (uint32_t shard = 0, position = 0; shard < description.shard_count; ++shard) {
    for (const format::Details& details : index_.ReadDetails(shard))
      traits_.bytes += SampleBytes(index_, position++, details);
  }
}

void PackSource::Scan(const Visitor& visitor) {
  const format::Description& description = index_.manifest().description;
  index_.ForEachHole([&](const format::Hole& hole) {
    // The new pack never had such a record, so no repair of it should look for one.
    const std::string cause = format::IsLost(hole) ? "the pack that it came from had lost it to damage" : hole.cause;
    visitor.wants({{number_, hole.id}, FileKind::kUnreadable, 0, hole.path, cause, hole.label});
  });
  RecordSweep sweep(index_);
  for (uint32_t shard = 0, position = 0; shard < description.shard_count; ++shard) {
    for (const format::Details& details : index_.ReadDetails(shard)) {
      const SourceFile file{.key = {number_, index_.ids()[position]},
                            .kind = FileKind::kImage,
                            .bytes = SampleBytes(index_, position, details),
                            .path = details.path,
                            .label = index_.labels()[position]};
      if (visitor.wants(file)) {
        FileContents contents;
        sweep.Read(position, [&](const format::Record& record) { contents = ContentsOf(record, description.fields); });
        visitor.take(file, std::move(contents));
      }
      ++position;
    }
  }
}

void RecordSweep::Read(uint32_t position, const std::function<void(const format::Record&)>& use) try {
  use(index_.SortingReadErrors(position, [&] {
    if (const uint32_t shard = index_.ShardOf(position); !file_ || shard != shard_) {
      file_ = index_.volume().Open(format::ShardName(shard), system::Caching::kKeep);
      shard_ = shard;
    }
    const format::Location location = index_.location(position);
    buffer_ = system::ReadExactly(*file_, location.offset, location.bytes);
    return format::ParseRecordAt(buffer_, index_.lineage(), location);
  }));
} catch (const CorruptDataError& error) {
  throw index_.Damage(position, error.what());
}

Sources OpenSources(const std::vector<Path>& paths, const ListingProgress& progress,
                    const std::vector<std::string>& field_endings) {
  system::FileSystem& fs = system::FileSystem::Default();
  Sources sources;
  for (const Path& path : paths) {
    const auto number = static_cast<uint32_t>(sources.size());
    sources.push_back(IsPack(fs, path) ? std::make_unique<PackSource>(fs, path, number)
                                       : OpenFiles(path, number, progress, field_endings));
  }
  return sources;
}

}  // namespace seekless::converter
