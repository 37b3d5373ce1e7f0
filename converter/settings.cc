#include "converter/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/limits.h"
#include "image/codecs/codecs.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/machine.h"

namespace seekless::converter {
namespace {

// Raise it when buckets, checkpoints or prepared records change, so that no release resumes another's work wrongly.
constexpr int kWorkVersion = 4;

constexpr uint64_t kMinShardBytes = 1 << 10;
constexpr uint64_t kMinMemoryBytes = 1 << 20;
constexpr int kMaxThreads = 1024;

constexpr uint64_t kProgramBytes = 48 << 20;      // libraries and I/O blocks
constexpr uint64_t kThreadBytes = 16 << 20;       // decoded pixels, for photographs of ImageNet's size
constexpr uint64_t kMostThreadBytes = 128 << 20;  // and for a camera's
constexpr uint64_t kListedFileBytes = 512;

void RequireRange(const char* option, int value, int low, int high) {
  if (value < low || value > high) {
    throw UsageError(fmt::format("{} must be from {} to {}, not {}", internal::Option(option), low, high, value));
  }
}

int DefaultThreads(uint64_t memory_bytes) {
  return static_cast<int>(std::clamp<uint64_t>(memory_bytes / 2 / kThreadBytes, 1, system::UsableCores()));
}

Path Resolved(const Path& path) {
  std::error_code error;
  Path resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  return error ? path : resolved;
}

void CheckPaths(const ConvertOptions& options) {
  const std::vector<Path>& sources = options.sources;
  const Path& pack = options.pack;
  if ((sources.empty() && !options.samples) || pack.empty() || std::count(sources.begin(), sources.end(), Path()) > 0) {
    throw UsageError("give at least one source, and then the pack to write");
  }
  system::RefuseMistakenTarget(pack);
  const std::string pack_prefix = Resolved(pack) / "";
  std::vector<std::string> seen;
  for (const Path& source : sources) {
    const std::string prefix = Resolved(source) / "";
    if (pack_prefix == prefix && std::filesystem::exists(pack / format::kManifestName)) {
      throw UsageError(fmt::format("the pack {} cannot be its own source. Write a new one, and then rename that",
                                   Printable(pack.native())));
    }
    if (pack_prefix.starts_with(prefix)) {
      throw UsageError(
          fmt::format("the pack {} would be inside its source {}, and be taken for a class. Put it elsewhere",
                      Printable(pack.native()), Printable(source.native())));
    }
    if (std::count(seen.begin(), seen.end(), prefix) > 0) {
      throw UsageError(fmt::format("the source {} is given twice", Printable(source.native())));
    }
    seen.push_back(prefix);
  }
}

void CheckCombinations(const ConvertOptions& options) {
  if (options.parts > 1 && (options.append || options.samples)) {
    throw UsageError(fmt::format("{} cannot be split into parts. Make a pack on each machine, and merge those",
                                 options.append ? "an append" : "a stream of samples, as from Parquet or Python,"));
  }
  if (!options.samples) return;
  if (!options.sources.empty())
    throw UsageError("samples cannot be packed with other sources. Pack one of them first, and then append the other");
  if (!options.images.empty() || !options.fields.empty() || !options.coco.empty()) {
    throw UsageError(
        fmt::format("samples, as from Parquet or Python, bring their own fields, so {} and {} cannot apply. "
                    "Pack them, and give that pack as a source",
                    internal::Option(options.fields.empty() ? "images" : "fields"), internal::Option("coco")));
  }
}

uint32_t ShardsFor(uint64_t bytes, uint64_t most_images, uint64_t shard_bytes) {
  const uint64_t count = std::max<uint64_t>(1, std::min((bytes + shard_bytes - 1) / shard_bytes, most_images));
  if (count > format::kMaxShards) {
    throw UsageError(fmt::format("this {} would make {} shards, but a pack can have {}. Choose a larger shard size",
                                 internal::Option("shard_bytes"), count, format::kMaxShards));
  }
  return static_cast<uint32_t>(count);
}

format::Digest DigestOfFields(const FieldInputs& fields) {
  std::string text = fields.reading.encoding + fields.reading.yolo + fields.reading.boxes_on +
                     (fields.coco.empty() ? "" : fields.matching.split);
  for (const FieldOption& field : fields.options)
    text += fmt::format("{}:{}={}\n", field.name, FieldKindName(field.kind), field.from);
  return format::DigestOf(format::AsBytes(text));
}

}  // namespace

Settings CheckOptions(const ConvertOptions& options, uint64_t spare_memory_bytes) {
  CheckPaths(options);
  CheckCombinations(options);
  RequireRange("max_short_side", options.max_short_side, 0, image::kMaxJpegSide);
  RequireRange("quality", options.quality, 1, 100);
  RequireRange("threads", options.threads, 0, kMaxThreads);
  RequireRange("parts", options.parts, 1, format::kMaxShards);
  RequireRange("part", options.part, 0, options.parts);
  if (options.shard_bytes < kMinShardBytes || options.shard_bytes > format::kMaxShardBytes / 16) {
    throw UsageError(fmt::format("{} must be from 1KiB to 1TiB, not {} bytes", internal::Option("shard_bytes"),
                                 options.shard_bytes));
  }
  if (options.memory_bytes < kMinMemoryBytes) {
    throw UsageError(fmt::format("{} must be at least 1MiB, not {} bytes. Give a unit, as in 4GiB",
                                 internal::Option("memory_bytes"), options.memory_bytes));
  }

  // The other half is for other programs, such as more parts of this pack.
  const uint64_t available = spare_memory_bytes > 0 ? std::max(spare_memory_bytes / 2, kProgramBytes) : UINT64_MAX;
  const uint64_t memory_bytes = std::min(options.memory_bytes, available);
  Settings settings{
      .pack = options.pack.has_filename() ? options.pack : options.pack.parent_path(),
      .packing = {options.keep_order ? 0 : options.seed, options.shard_bytes, options.keep_order, options.exif_rotate},
      .part = {static_cast<uint32_t>(options.part % options.parts), static_cast<uint32_t>(options.parts)},
      .memory_bytes = memory_bytes,
      .threads = options.threads > 0 ? options.threads : DefaultThreads(memory_bytes)};
  settings.thread_bytes = std::min(memory_bytes / 4 / settings.threads, kMostThreadBytes);
  if (options.max_short_side > 0) {
    settings.packing.max_short_side = options.max_short_side;
    settings.packing.quality = options.quality;
  }
  settings.packing.images = options.images;
  if (!options.fields.empty()) settings.packing.image_column = options.image_column;
  settings.packing.tile = options.tile;
  settings.packing.rewrite_jpegs = options.rewrite_jpegs;
  if (options.max_short_side > 0 || options.rewrite_jpegs) settings.packing.encoder = image::JpegEncoderVersion();
  return settings;
}

uint32_t CountShards(const Sources& sources, uint64_t shard_bytes) {
  uint64_t bytes = 0;
  uint64_t most_images = 0;
  for (const auto& source : sources) {
    bytes += source->traits().bytes;
    most_images += std::min<uint64_t>(source->traits().most_images, format::kMaxIds);
  }
  return ShardsFor(bytes, most_images, shard_bytes);
}

uint32_t CountShards(const Listing& listing, uint64_t shard_bytes) {
  uint64_t bytes = 0;
  uint64_t images = 0;
  for (const ListedImage& image : listing.images) {
    bytes += image.problem.empty() ? SourceBytes(image) : 0;
    images += !image.is_passed_over;
  }
  return ShardsFor(bytes, images, shard_bytes);
}

bool IsListedFirst(const Sources& sources, const FieldInputs& fields, bool is_append) {
  const auto is_pack = [](const auto& source) { return source->traits().samples && source->traits().samples->packing; };
  if (sources[0]->traits().samples && !is_pack(sources[0])) return false;
  return fields.needs_listing() || is_append || std::ranges::any_of(sources, is_pack);
}

Terms MakeTerms(const Settings& settings, const Sources& sources, const LabelInputs& inputs, const FieldInputs& fields,
                const format::Manifest* growing) {
  const bool is_repeatable = !sources[0]->traits().change_stamp.empty();
  // With a listing, the images that have no label are not even read.
  const bool labels_choose_images = IsListedFirst(sources, fields, growing != nullptr);
  format::Digester stamps;
  for (const auto& source : sources) stamps.Update(format::AsBytes(source->traits().change_stamp));
  const format::Packing& packing = settings.packing;
  const auto shown = [](const char* name, const auto& value) { return Term{name, fmt::format("{}", value), true}; };
  const auto on_off = [](bool flag) { return flag ? "on" : "off"; };
  return {
      {"the release of Seekless", std::to_string(kWorkVersion)},
      {"the source", is_repeatable ? stamps.Finish().Hex() : std::string(kUnrepeatable)},
      shown("append", growing != nullptr ? std::string(kAppendsTo) + growing->Fingerprint().Hex() : "off"),
      shown("seed", packing.seed),
      shown("shard_bytes", packing.shard_bytes),
      shown("keep_order", on_off(packing.keep_order)),
      shown("exif_rotate", on_off(packing.exif_rotate)),
      shown("max_short_side", packing.max_short_side == 0 ? "off"
                                                          : fmt::format("{} (quality {}, {})", packing.max_short_side,
                                                                        packing.quality, packing.encoder)),
      shown("rewrite_jpegs", packing.rewrite_jpegs ? fmt::format("on ({})", packing.encoder) : "off"),
      shown("tile", on_off(packing.tile)),
      shown("parts", settings.part.count),
      shown("images", packing.images.empty() ? "off" : Printable(packing.images)),
      {"fields", DigestOfFields(fields).Hex()},
      {"coco", fields.CocoDigest().Hex()},
      {.name = "classes", .value = inputs.ClassesDigest().Hex(), .needed_for_buckets = labels_choose_images},
      {.name = "labels", .value = inputs.LabelsDigest().Hex(), .needed_for_buckets = labels_choose_images},
  };
}

uint64_t MemoryForImages(uint64_t memory_bytes, uint64_t files, uint64_t reserved_bytes) {
  const uint64_t taken = kProgramBytes + files * kListedFileBytes + reserved_bytes;
  // An eighth is for the allocator's waste. With less than a quarter, the work would crawl.
  const uint64_t usable = memory_bytes - memory_bytes / 8;
  return std::max(usable - std::min(usable, taken), memory_bytes / 4);
}

}  // namespace seekless::converter
