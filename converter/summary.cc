#include "converter/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/decoding_time.h"
#include "format/index.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

constexpr size_t kCausesInMessage = 20;

void CountSamples(const std::vector<format::Details>& samples, ConvertResult& result) {
  result.samples += samples.size();
  for (const format::Details& sample : samples) {
    result.fast_path += sample.has_entry_points;
    result.reencoded += sample.reencoded;
    AddToEstimate(sample, result.decoding);
  }
}

void AddRejected(const format::Hole& hole, ConvertResult& result) {
  result.rejected.push_back({hole.id, hole.path, hole.cause});
}

void SortRejected(ConvertResult& result) {
  std::sort(result.rejected.begin(), result.rejected.end(),
            [](const RejectedFile& a, const RejectedFile& b) { return a.id < b.id; });
}

}  // namespace

FinishedShard ReadFinishedShard(system::FileSystem& fs, const Path& path) {
  const auto file = fs.Open(path, system::Access::kRead);
  try {
    return {file->Size(), format::ReadShardTail(*file, file->Size())};
  } catch (const CorruptDataError& error) {
    throw Error(fmt::format("the new shard {} is damaged: {}. Check the disk, remove {} and run the command again",
                            Printable(path.native()), error.what(), Printable(path.parent_path().native())));
  }
}

ConvertResult SummarizeCatalog(const Catalog& catalog) {
  const auto passed_over = std::ranges::count_if(catalog.listing.images, &ListedImage::is_passed_over);
  return {.class_count = catalog.labelling.classes.size(),
          .labelled = catalog.labelling.labelled,
          .labels_without_image = catalog.labelling.labels_without_image,
          .junk_files = catalog.listing.junk_files,
          .other_files = catalog.listing.other_files,
          .image_column = catalog.labelling.columns.image,
          .label_column = catalog.labelling.columns.label,
          .fields = catalog.fields,
          .passed_over = catalog.listing.held_samples + passed_over};
}

void SummarizeShards(system::FileSystem& fs, const std::vector<Path>& paths, ConvertResult& result) {
  for (const Path& path : paths) {
    const FinishedShard shard = ReadFinishedShard(fs, path);
    ++result.shards;
    result.bytes += shard.bytes;
    CountSamples(shard.tail.table.details, result);
    for (const format::Hole& hole : shard.tail.table.holes) AddRejected(hole, result);
  }
  SortRejected(result);
}

void SummarizePack(system::FileSystem& fs, const Path& pack, ConvertResult& result) {
  const format::Index index(fs, pack, format::Index::Loading::kWhole);
  const format::Manifest& manifest = index.manifest();
  result.fingerprint = manifest.Fingerprint().Hex();
  result.shards = manifest.shards.size();
  result.bytes = manifest.index_bytes + std::filesystem::file_size(pack / format::kManifestName);
  for (uint32_t shard = 0; shard < manifest.shards.size(); ++shard) {
    result.bytes += manifest.shards[shard].bytes;
    CountSamples(index.ReadDetails(shard), result);
  }
  if (manifest.description.packing.rewrite_jpegs) result.decoding.saved_by_rewriting = 0;
  if (manifest.description.packing.tile) result.decoding.saved_by_tiling = 0;
  result.rejected.reserve(manifest.description.id_count - index.size());
  index.ForEachHole([&](const format::Hole& hole) { AddRejected(hole, result); });
  SortRejected(result);
}

void SummarizeAppend(const format::Manifest& before, ConvertResult& result) {
  result.appended = result.samples - before.record_count();
  std::erase_if(result.rejected, [&](const RejectedFile& file) { return file.id < before.description.id_count; });
}

void FailWithoutSamples(const std::vector<RejectedFile>& files, const std::string& sources_name, bool is_append) {
  std::string message = fmt::format("no {}image of {} can be packed, so {}:", is_append ? "new " : "", sources_name,
                                    is_append ? "the pack stays as it was" : "no pack was made");
  for (size_t i = 0; i < std::min(files.size(), kCausesInMessage); ++i) {
    message += fmt::format("\n  {}: {}", Printable(files[i].path), Printable(files[i].cause));
  }
  if (files.size() > kCausesInMessage) message += fmt::format("\n  and {} more", files.size() - kCausesInMessage);
  throw Error(message);
}

}  // namespace seekless::converter
