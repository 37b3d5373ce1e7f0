// Makes a pack from folders, archives, other packs or any samples, or adds to one. This is the library behind
// pack-imagenet; docs/packing.md describes the sources, the label files and the guarantees.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "seekless/error.h"
#include "seekless/fields.h"
#include "seekless/source.h"

namespace seekless {

struct ConvertProgress {
  enum class Stage { kListing, kReading, kWriting };

  Stage stage = Stage::kListing;
  uint64_t images = 0;       // done so far in this stage, by this call
  uint64_t bytes = 0;        // done so far in this stage, an interrupted call's included
  uint64_t total_bytes = 0;  // 0 where it is unknown
};

// docs/fields.md describes the kinds and the patterns.
struct FieldOption {
  std::string name;
  FieldKind kind = FieldKind::kInt;
  // With a *, files within the source. Otherwise columns of the `labels` table, between commas; by default `name`.
  std::string from;
};

struct ConvertOptions {
  std::vector<std::filesystem::path> sources;  // folders, archives, folders in archives ("all.zip/train"), or packs
  std::filesystem::path pack;
  std::filesystem::path classes;  // a list of class names, or a pack whose classes to take; optional
  std::filesystem::path labels;   // a file that gives each image its class, or ImageNet's devkit; optional

  int max_short_side = 0;      // downscale and re-encode larger images; 0 is off
  int quality = 90;            // of the re-encoded JPEGs, 1 to 100
  bool rewrite_jpegs = false;  // store progressive JPEGs as sequential ones with the same pixels, for the fast path
  bool exif_rotate = false;
  bool keep_order = false;  // store by id, not shuffled
  uint64_t seed = 0;
  uint64_t shard_bytes = uint64_t{1} << 30;

  // The pack's bytes depend on none of the following.
  uint64_t memory_bytes = uint64_t{4} << 30;  // or half of what the machine or its control group has spare
  int threads = 0;                            // 0: one for each usable core, and at most one for each 32 MiB of memory
  // Write only this share of the shards. Parts count from 0 or from 1: part `parts` is part 0.
  int part = 0;
  int parts = 1;
  // Replace a finished pack, or start again where an unfinished one has another source or other options.
  bool force = false;

  // Both are optional, and run on the calling thread. An exception from either stops the work, which can be resumed.
  std::function<void(const ConvertProgress&)> on_progress;
  std::function<void(const std::string&)> on_notice;  // something that the user should know, in one printable line

  // Of the `labels` table: a heading, or a number from 1. Where one is empty, it is inferred.
  std::string image_column;
  std::string label_column;

  std::string images;  // a path within the source, with one *: only the images that fit are samples; optional
  std::vector<FieldOption> fields;
  std::vector<std::filesystem::path> coco;  // annotation files, which add the fields "boxes" and "captions"

  std::shared_ptr<SampleSource> samples;  // in place of `sources`
  std::vector<std::string> class_names;   // in place of `classes`
  // Add to the pack, whose ids, labels and shards stay, even with `force`. docs/growing.md has the rules.
  bool append = false;

  bool tile = false;  // store plain 8-bit PNG, BMP, TIFF and PNM images as tiles, so a crop decodes only its own

  // Of the text files that have no byte-order mark, by a name that iconv knows. Empty means UTF-8.
  std::string encoding;
  // What a YOLO line of more than five numbers is: "polygon", "pose" or "prediction". Empty stops at such a line.
  std::string yolo;
  // Whether COCO's and YOLO's boxes are on the "stored" or the "upright" picture, where an EXIF tag turns it. Empty
  // leaves out the samples that do not show which.
  std::string boxes_on;
  // Whether the numbers of the `labels` table are "labels" or class "names". It is needed where both readings fit.
  std::string label_numbers;
  // Pack a source whose layout looks mistaken, such as one with splits or masks for its classes.
  bool accept_layout = false;
};

struct RejectedFile {
  int64_t id = 0;
  std::string path;  // bytes, not necessarily UTF-8
  std::string cause;
};

// Roughly how long one core would take to decode a training crop of every sample, judged by their formats and sizes.
struct DecodingEstimate {
  double seconds = 0;
  uint64_t slow_samples = 0;  // those that have neither entry points nor tiles
  double slow_seconds = 0;
  // The most that `rewrite_jpegs` and `tile` could save, in seconds. Some files are of a kind that they leave alone.
  double saved_by_rewriting = 0;
  double saved_by_tiling = 0;
};

// Describes the whole pack, or this part's shards while other parts are unfinished.
struct ConvertResult {
  int unfinished_parts = 0;  // 0 once the pack is whole
  std::string fingerprint;   // empty until then
  bool resumed = false;

  uint64_t samples = 0;
  uint64_t fast_path = 0;  // samples that the region decoder takes
  uint64_t reencoded = 0;  // samples that were downscaled, rewritten or tiled
  uint64_t class_count = 0;
  bool labelled = false;  // if not, every label is -1
  uint64_t shards = 0;
  uint64_t bytes = 0;

  std::vector<RejectedFile> rejected;  // by rising id; after an append, only the new ones
  uint64_t labels_without_image = 0;
  uint64_t junk_files = 0;                      // .DS_Store and the like; a junk folder counts once
  std::map<std::string, uint64_t> other_files;  // that are no images, by lower-case extension

  // Of the `labels` table, as the options would name them. Empty without a table.
  std::string image_column;
  std::string label_column;

  std::vector<Field> fields;

  // Of an append.
  uint64_t appended = 0;     // samples
  uint64_t passed_over = 0;  // files that the pack held already

  DecodingEstimate decoding;
};

// A bad file is left out and listed in the result. Throws UsageError for options that cannot work, and Error for
// anything else that stops the work. After any interruption, the same call resumes and gives the same bytes.
ConvertResult Convert(const ConvertOptions& options);

}  // namespace seekless
