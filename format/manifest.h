// manifest.json, and the description of the pack that it shares with every shard.
// Parsers throw CorruptDataError with the cause alone, or UnsupportedError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/hash.h"
#include "format/table.h"
#include "seekless/fields.h"
#include "system/file.h"

namespace seekless::format {

inline constexpr std::string_view kManifestName = "manifest.json";

// The converter's options that shape a pack's bytes.
struct Packing {
  uint64_t seed = 0;
  uint64_t shard_bytes = 0;
  bool keep_order = false;
  bool exif_rotate = false;
  uint32_t max_short_side = 0;  // 0 without downscaling, and then the quality is 0 too
  uint32_t quality = 0;
  std::string encoder;  // empty where all files are kept unchanged
  bool rewrite_jpegs = false;
  std::string images;        // the pattern that chose them, if any
  std::string image_column;  // of the table that fields came from, if it was named
  bool tile = false;
  // This is never stored. Releases up to 0.2.0 tiled and downscaled every image as 8-bit RGB, and a repair sets it to
  // make such a record again.
  bool treats_all_as_rgb = false;

  friend bool operator==(const Packing&, const Packing&) = default;
};

// One append: how much the pack held before it.
struct Append {
  uint32_t shard_count = 0;
  uint32_t id_count = 0;
  uint32_t class_count = 0;
  std::vector<uint32_t> name_counts;  // of each field
  Digest addition;                    // tells the shards of two different appends to one pack apart

  friend bool operator==(const Append&, const Append&) = default;
};

// All that is known before the first shard is written, or before the first of an append.
struct Description {
  Digest lineage;
  uint32_t shard_count = 0;
  uint32_t id_count = 0;  // records and holes
  std::vector<std::string> classes;
  Packing packing;
  std::vector<Field> fields;
  std::vector<Append> appends;  // the oldest first

  // The description as it was when this shard was written.
  Description OfShard(uint32_t number) const;

  friend bool operator==(const Description&, const Description&) = default;
};

std::string EncodeDescription(const Description& description);
Description ParseDescription(std::string_view json);

struct ShardSummary {
  uint64_t bytes = 0;
  uint32_t records = 0;
  Digest digest;  // of the whole file

  friend bool operator==(const ShardSummary&, const ShardSummary&) = default;
};

// The index is named after the fingerprint, so a new one can be written beside the old, and one rename switches to it.
std::string IndexName(const Digest& fingerprint);
// The name under which an append keeps the manifest that it replaces.
std::string EarlierManifestName(const Digest& fingerprint);
bool IsEarlierManifestName(std::string_view name);

struct Manifest {
  Description description;
  std::vector<ShardSummary> shards;
  // The manifest counts the holes, and the index lists them. Releases up to 0.2.0 could list them here instead.
  std::vector<Hole> holes;
  uint32_t indexed_holes = 0;
  uint64_t index_bytes = 0;
  Digest index_digest;

  // Identifies the whole content.
  Digest Fingerprint() const;
  std::string IndexName() const { return format::IndexName(Fingerprint()); }
  // The fingerprint that the pack had before one of its appends.
  Digest FingerprintBefore(const Append& append) const;
  // The append that was made to the pack when it had this fingerprint, or null if it never had.
  const Append* AppendTo(std::string_view fingerprint) const;
  bool GrewFrom(std::string_view fingerprint) const { return AppendTo(fingerprint) != nullptr; }
  uint32_t record_count() const { return description.id_count - static_cast<uint32_t>(holes.size()) - indexed_holes; }

  friend bool operator==(const Manifest&, const Manifest&) = default;
};

std::string ShardName(uint64_t number);
bool IsShardName(std::string_view name);
bool IsIndexName(std::string_view name);

// The manifest must not list its holes. Throws Error if the text would be over the limit.
std::string EncodeManifest(const Manifest& manifest);
Manifest ParseManifest(std::string_view text);

// Unlike the parsers, names the file. Throws a plain Error where `pack` does not exist or has no manifest.
Manifest ReadManifest(const system::Volume& pack);
// The checksum that the manifest states, which tells cheaply whether it has changed.
std::string ReadManifestChecksum(const system::Volume& pack);

}  // namespace seekless::format
