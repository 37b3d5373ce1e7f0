// ListSamples and DescribePack: what the manifest and the index say.
#include <algorithm>

#include "format/index.h"
#include "format/limits.h"
#include "format/open.h"
#include "image/codecs/codecs.h"
#include "seekless/verify.h"

namespace seekless {
namespace {

int64_t AreaOf(Size size) { return int64_t{size.width} * size.height; }

// Calls visit(shard, location, details) in the stored order.
template <typename Visit>
void ForEachIndexEntry(const format::Index& index, const Visit& visit) {
  for (uint32_t shard = 0, position = 0; shard < index.manifest().shards.size(); ++shard) {
    for (format::Details& details : index.ReadDetails(shard)) visit(shard, index.location(position++), details);
  }
}

}  // namespace

std::vector<SampleInfo> ListSamples(const std::filesystem::path& pack) {
  const std::shared_ptr<const format::Index> opened = format::OpenIndex(pack);
  const format::Index& index = *opened;
  std::vector<SampleInfo> samples(index.manifest().description.id_count);
  index.ForEachHole([&](const format::Hole& hole) {
    samples[hole.id] = {hole.id, hole.label, hole.path, hole.cause.empty() ? "left out" : hole.cause};
  });
  ForEachIndexEntry(index, [&](uint32_t shard, const format::Location& location, format::Details& details) {
    samples[location.id] = {.id = location.id,
                            .label = location.label,
                            .path = std::move(details.path),
                            .shard = format::ShardName(shard),
                            .format = image::FormatOf(details.codec).name,
                            .size = details.size,
                            .bytes = details.file_bytes,
                            .fast_path = details.has_entry_points,
                            .reencoded = details.reencoded};
  });
  return samples;
}

PackInfo DescribePack(const std::filesystem::path& pack) {
  const std::shared_ptr<const format::Index> opened = format::OpenIndex(pack);
  const format::Index& index = *opened;
  const format::Manifest& manifest = index.manifest();
  const format::Packing& packing = manifest.description.packing;
  PackInfo info = {.format_version = format::kVersion,
                   .fingerprint = manifest.Fingerprint().Hex(),
                   .samples = index.size(),
                   .shards = manifest.shards.size(),
                   .bytes = manifest.index_bytes,
                   .classes = manifest.description.classes,
                   .class_samples = std::vector<uint64_t>(manifest.description.classes.size()),
                   .seed = packing.seed,
                   .shard_bytes = packing.shard_bytes,
                   .keep_order = packing.keep_order,
                   .exif_rotate = packing.exif_rotate,
                   .rewrite_jpegs = packing.rewrite_jpegs,
                   .max_short_side = static_cast<int>(packing.max_short_side),
                   .quality = static_cast<int>(packing.quality),
                   .encoder = packing.encoder,
                   .images = packing.images,
                   .fields = manifest.description.fields,
                   .tile = packing.tile};
  for (const format::ShardSummary& shard : manifest.shards) info.bytes += shard.bytes;
  index.ForEachHole([&](const format::Hole& hole) { ++(format::IsLost(hole) ? info.lost : info.rejected); });

  uint64_t widths = 0;
  uint64_t heights = 0;
  ForEachIndexEntry(index, [&](uint32_t, const format::Location& location, const format::Details& details) {
    ++(location.label < 0 ? info.unlabelled : info.class_samples[location.label]);
    ++info.formats[image::FormatOf(details.codec).name];
    info.image_bytes += details.file_bytes;
    info.fast_path += details.has_entry_points;
    info.reencoded += details.reencoded;
    if (widths == 0 || AreaOf(details.size) < AreaOf(info.smallest)) info.smallest = details.size;
    if (AreaOf(details.size) > AreaOf(info.largest)) info.largest = details.size;
    widths += details.size.width;
    heights += details.size.height;
  });
  if (const uint64_t n = info.samples; n > 0) {
    info.mean_size = {static_cast<int>((widths + n / 2) / n), static_cast<int>((heights + n / 2) / n)};
  }
  return info;
}

}  // namespace seekless
