// Checks, repairs, describes and unpacks packs. Link seekless::converter.
// Every function but RepairPack also takes a pack's URL.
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
  // The kind is one of these:
  //   "manifest", "index", "shard"  That file is missing, damaged or the wrong one.
  //   "sample"                      The sample's record is missing or damaged.
  //   "image"                       The record is intact, but does not decode as it says.
  //   "source"                      The sample differs from the source, or only one of the two has it.
  //   "left_out"                    Packing left this image of the source out.
  //   "altered"                     The pack holds less of this image than its file does.
  //   "path"                        The sample cannot be extracted to its path.
  std::string kind;
  // Names the file in the pack's folder. It is empty for a sample that the pack does not hold.
  std::string file;
  std::string cause;
  std::optional<int64_t> id;  // It is set if the problem is a sample's.
  std::string path;           // The sample has this path in the source. It is empty if that is unknown.

  friend bool operator==(const Problem&, const Problem&) = default;
};

// A callback that reports progress. Calls never overlap. `total_bytes` is 0 where it is unknown.
using BytesProgress = std::function<void(std::string_view stage, uint64_t done_bytes, uint64_t total_bytes)>;

struct VerifyOptions {
  bool deep = false;  // Also decodes every image and field, and checks the JPEGs' entry points.
  // Also compares the pack with these sources. Give them as they were given to Convert.
  std::vector<std::filesystem::path> sources;
  int threads = 0;  // This many threads decode. With 0, there is one for each usable core.
  BytesProgress on_progress;
};

struct VerifyReport {
  // It is empty if the pack is sound, and holds every image of the sources in full.
  std::vector<Problem> problems;
  uint64_t shards = 0;
  uint64_t bytes = 0;     // This is the total size of the shards.
  uint64_t intact = 0;    // This many samples have sound records.
  uint64_t rejected = 0;  // The converter left out this many files.
  uint64_t lost = 0;      // An earlier repair gave up this many samples.

  // These two come from a comparison with the sources.
  uint64_t recoded = 0;  // This many samples have exactly their source's pixels, but not its bytes.
  // The sources have this many files that are not images, and that the pack does not hold.
  uint64_t other_files = 0;
};

// Reads every byte of a pack, or of one shard file, bypassing the page cache. Damage goes in the report. Throws Error
// if `path` is neither a pack nor a shard, or if only a later release can read it.
VerifyReport VerifyPack(const std::filesystem::path& path, const VerifyOptions& options = {});

struct RepairOptions {
  // Damaged samples are restored from these sources, which need to hold only those samples.
  std::vector<std::filesystem::path> sources;
  BytesProgress on_progress;
  // If the pack's fields came from a table or from COCO files, give those too, so that samples can be restored.
  std::filesystem::path labels;
  std::vector<std::filesystem::path> coco;
  // These say how to read the fields' files in `sources`. Give what was given in ConvertOptions.
  std::string encoding;
  std::string yolo;
  std::string boxes_on;
};

struct RepairReport {
  VerifyReport before;
  VerifyReport after;  // It is worked out from what was written. The pack is not read again.
  // Each says in words what was done. There are none if nothing changed.
  std::vector<std::string> actions;
  uint64_t restored = 0;      // This many samples were restored from the sources.
  std::vector<Problem> lost;  // This repair gave up these samples.
};

// Leaves a pack that verifies, with every intact sample under its id. If it throws or is interrupted, the pack is no
// worse, and another call finishes the work.
RepairReport RepairPack(const std::filesystem::path& pack, const RepairOptions& options = {});

// What the index says of an id.
struct SampleInfo {
  int64_t id = 0;
  int64_t label = -1;
  std::string path;
  // If the pack does not hold the sample, this says why, and the members below are unset. Otherwise it is empty.
  std::string absent;
  std::string shard;
  std::string format;  // It is "jpeg", "png", "webp", "bmp", "tiff", "pnm" or "gif".
  Size size;
  uint64_t bytes = 0;      // The stored image file has this size.
  bool fast_path = false;  // It is true for a JPEG of which a crop can be decoded alone.
  bool reencoded = false;
};

// Returns an element for every id, in rising order. It reads no shard.
std::vector<SampleInfo> ListSamples(const std::filesystem::path& pack);

struct PackInfo {
  int format_version = 0;
  std::string fingerprint;
  uint64_t samples = 0;
  uint64_t rejected = 0;
  uint64_t lost = 0;
  uint64_t shards = 0;
  uint64_t bytes = 0;        // This is the total size of the shards and the index.
  uint64_t image_bytes = 0;  // This is the total size of the stored image files.
  uint64_t fast_path = 0;    // This many samples are JPEGs of which a crop can be decoded alone.
  uint64_t reencoded = 0;
  uint64_t unlabelled = 0;
  std::vector<std::string> classes;
  std::vector<uint64_t> class_samples;      // Counts the samples of each label.
  std::map<std::string, uint64_t> formats;  // Counts the samples of each format.
  Size smallest;                            // These are the sizes of the smallest and the largest image, by area.
  Size largest;
  Size mean_size;

  // The pack was made with these options. The last four are 0 or empty where they do not apply.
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

// Sums up what the manifest and the index say. It reads no shard.
PackInfo DescribePack(const std::filesystem::path& pack);

// Says which bands and types a pack's images have. The index does not record them, so they are looked up in some of the
// images that are not JPEGs.
struct PixelSurvey {
  struct Kind {
    PixelType type;
    // If the pixels cannot be read as they are stored, this says why, and `type` means nothing.
    std::string obstacle;
    bool is_deep = false;
    uint64_t samples = 0;
  };

  uint64_t candidates = 0;  // This many samples are not JPEGs.
  uint64_t examined = 0;
  std::vector<Kind> kinds;  // The most frequent kind comes first.
};

// Reads up to 100 records or about 256 MiB, from all over the pack. It passes over those that cannot be read.
PixelSurvey SurveyPixels(const std::filesystem::path& pack);

struct ExtractReport {
  uint64_t written = 0;
  uint64_t present = 0;  // This many files were there already, with the same bytes.
  // This many of the written and present files had been downscaled, rewritten or tiled.
  uint64_t reencoded = 0;
  // These samples are damaged (the kind "sample"), or their paths are unsafe or taken (the kind "path").
  std::vector<Problem> problems;
};

// Writes each sample's file to its source path below `target`, which is created if need be, and its fields as
// docs/reference/fields.md describes. It writes nothing outside `target`, follows no link inside it, and replaces
// nothing.
ExtractReport ExtractPack(const std::filesystem::path& pack, const std::filesystem::path& target,
                          const BytesProgress& on_progress = {});

}  // namespace seekless
