// Checks, repairs, describes and unpacks packs. Link seekless::converter.
// All but a repair also take a pack's URL.
// Paths and class names are bytes, not necessarily UTF-8. Causes and notes are safe to print.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "seekless/error.h"
#include "seekless/fields.h"
#include "seekless/types.h"

namespace seekless {

// Something that is wrong with a file or a sample.
struct Problem {
  // "manifest", "index" or "shard": that file is missing, damaged or the wrong one.
  // "sample": its record is. "image": the record is intact, but decodes wrongly. "source": it differs from the source.
  // "left_out": packing left this image of the source out. "altered": the pack holds less than all of its pixels.
  // "path": it cannot be extracted to its path.
  std::string kind;
  std::string file;  // the name in the pack; empty for a sample that the pack does not hold
  std::string cause;
  std::optional<int64_t> id;  // of the sample
  std::string path;           // of the sample in the source; empty if unknown

  friend bool operator==(const Problem&, const Problem&) = default;
};

// Calls never overlap. `total_bytes` is 0 where it is unknown.
using BytesProgress = std::function<void(std::string_view stage, uint64_t done_bytes, uint64_t total_bytes)>;

struct VerifyOptions {
  bool deep = false;                           // also decode every image and field, and check entry points
  std::vector<std::filesystem::path> sources;  // compare with what was packed, given as it was to the converter
  int threads = 0;                             // for decoding; 0: the usable cores
  BytesProgress on_progress;
};

struct VerifyReport {
  std::vector<Problem> problems;  // none in a sound pack that holds every image of the sources whole
  uint64_t shards = 0;
  uint64_t bytes = 0;     // of the shards
  uint64_t intact = 0;    // samples whose records are sound
  uint64_t rejected = 0;  // files that the converter left out
  uint64_t lost = 0;      // samples that an earlier repair gave up

  // These two come from a comparison with the sources.
  uint64_t recoded = 0;      // samples whose pixels the pack holds exactly, but not their files
  uint64_t other_files = 0;  // files of the sources that are no images, and that the pack does not hold
};

// Reads every byte of a pack, or of one shard file, past the page cache. Damage goes in the report. Throws Error where
// `path` is neither, or needs a later release.
VerifyReport VerifyPack(const std::filesystem::path& path, const VerifyOptions& options = {});

struct RepairOptions {
  std::vector<std::filesystem::path> sources;  // to restore samples from; only the damaged ones need be there
  BytesProgress on_progress;
  // With `sources`: the table and the COCO files that the pack's fields came from, if any did.
  std::filesystem::path labels;
  std::vector<std::filesystem::path> coco;
  // With `sources`: how to read the fields' files, as it was given in ConvertOptions.
  std::string encoding;
  std::string yolo;
  std::string boxes_on;
};

struct RepairReport {
  VerifyReport before;
  VerifyReport after;                // from what was written, which is not read back
  std::vector<std::string> actions;  // in words; none if nothing changed
  uint64_t restored = 0;             // from the source
  std::vector<Problem> lost;         // by this repair
};

// Leaves a pack that verifies, with every intact sample under its id. If it throws or is interrupted, the pack is no
// worse, and another call finishes the work.
RepairReport RepairPack(const std::filesystem::path& pack, const RepairOptions& options = {});

// What the index says of an id.
struct SampleInfo {
  int64_t id = 0;
  int64_t label = -1;
  std::string path;
  std::string absent;  // why the pack does not hold the sample, and then the fields below are unset; else empty
  std::string shard;
  std::string format;  // "jpeg", "png", "webp", "bmp", "tiff", "pnm" or "gif"
  Size size;
  uint64_t bytes = 0;      // of the stored image file
  bool fast_path = false;  // whether it has entry points
  bool reencoded = false;
};

// Every id, in order. Reads no shard.
std::vector<SampleInfo> ListSamples(const std::filesystem::path& pack);

struct PackInfo {
  int format_version = 0;
  std::string fingerprint;
  uint64_t samples = 0;
  uint64_t rejected = 0;
  uint64_t lost = 0;
  uint64_t shards = 0;
  uint64_t bytes = 0;        // of the shards and the index
  uint64_t image_bytes = 0;  // of the stored image files
  uint64_t fast_path = 0;    // samples with entry points
  uint64_t reencoded = 0;
  uint64_t unlabelled = 0;
  std::vector<std::string> classes;
  std::vector<uint64_t> class_samples;      // by label
  std::map<std::string, uint64_t> formats;  // samples of each
  Size smallest;                            // image, by area
  Size largest;
  Size mean_size;

  // The converter's options. The last four are 0 or empty where they do not apply.
  uint64_t seed = 0;
  uint64_t shard_bytes = 0;
  bool keep_order = false;
  bool exif_rotate = false;
  bool rewrite_jpegs = false;
  int max_short_side = 0;
  int quality = 0;
  std::string encoder;
  std::string images;

  std::vector<Field> fields;
  bool tile = false;
};

// Reads no shard.
PackInfo DescribePack(const std::filesystem::path& pack);

// The index does not record bands and types, so they are looked up in some of the images that are no JPEGs.
struct PixelSurvey {
  struct Kind {
    PixelType type;
    std::string obstacle;  // what keeps the pixels from being read as stored, in which case `type` means nothing
    bool is_deep = false;
    uint64_t samples = 0;
  };

  uint64_t candidates = 0;  // the samples that are no JPEGs
  uint64_t examined = 0;
  std::vector<Kind> kinds;  // the most frequent first
};

// Reads up to 100 records or about 256 MiB, from all over the pack. It passes over those that cannot be read.
PixelSurvey SurveyPixels(const std::filesystem::path& pack);

struct ExtractReport {
  uint64_t written = 0;
  uint64_t present = 0;           // files that were there already, with the same bytes
  uint64_t reencoded = 0;         // of both, those that were downscaled, rewritten or tiled
  std::vector<Problem> problems;  // samples that are damaged ("sample"), or whose path is unsafe or taken ("path")
};

// Writes each sample's file to its source path below `target`, which is created if need be, and its fields as
// docs/fields.md describes. It writes nothing outside `target`, follows no link inside it, and replaces nothing.
ExtractReport ExtractPack(const std::filesystem::path& pack, const std::filesystem::path& target,
                          const BytesProgress& on_progress = {});

}  // namespace seekless
