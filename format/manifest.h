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

std::string EarlierManifestName(std::string_view fingerprint);
bool IsEarlierManifestName(std::string_view name);

struct Manifest {
  Description description;
  std::vector<ShardSummary> shards;
  // A pack's holes are either listed here, by rising id, or counted here and listed in the index.
  std::vector<Hole> holes;
  uint32_t indexed_holes = 0;
  uint64_t index_bytes = 0;
  Digest index_digest;

  // Identifies the whole content.
  Digest Fingerprint() const;
  // It follows the fingerprint, so a repair can write the new index beside the old and switch in one rename.
  std::string IndexName() const;
  // Where an append keeps this manifest, for the workers of a running loader.
  std::string EarlierName() const { return EarlierManifestName(Fingerprint().Hex()); }
  // Whether the pack had this fingerprint before one of its appends.
  bool GrewFrom(std::string_view fingerprint) const;
  uint32_t record_count() const { return description.id_count - static_cast<uint32_t>(holes.size()) - indexed_holes; }

  friend bool operator==(const Manifest&, const Manifest&) = default;
};

std::string ShardName(uint64_t number);
bool IsShardName(std::string_view name);
bool IsIndexName(std::string_view name);

// Throws Error if the text would be over the limit.
std::string EncodeManifest(const Manifest& manifest);
Manifest ParseManifest(std::string_view text);

// Unlike the parsers, names the file. Throws a plain Error where `pack` does not exist or has no manifest.
Manifest ReadManifest(const system::Store& pack, std::string_view name = kManifestName);
// The checksum that the manifest states, which tells cheaply whether it has changed.
std::string ReadManifestChecksum(const system::Store& pack);

}  // namespace seekless::format
