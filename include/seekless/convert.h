// Makes a pack from folders, archives, other packs or any samples, or adds to one. This is the library behind
// pack-imagenet. docs/reference/packing.md describes the sources, the label files and the guarantees.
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
  uint64_t images = 0;  // This call has done this many images in this stage.
  // This many bytes of this stage are done, including those of an earlier, interrupted call.
  uint64_t bytes = 0;
  uint64_t total_bytes = 0;  // The stage has this many bytes in all. It is 0 if that is unknown.
};

// Asks for one field to be packed. docs/reference/fields.md describes the kinds and the patterns.
struct FieldOption {
  std::string name;
  FieldKind kind = FieldKind::kInt;
  // Says where the values are. A pattern with a * names files within the source. Any other text lists columns of the
  // `labels` table, separated by commas. If it is empty, the column is the one called `name`.
  std::string from;
};

struct ConvertOptions {
  // Each source is a folder, an archive, a folder in an archive ("all.zip/train"), or a pack.
  std::vector<std::filesystem::path> sources;
  std::filesystem::path pack;
  // This optional path names a file that lists the class names, or a pack whose classes to take.
  std::filesystem::path classes;
  // This optional path names a table that gives each image its class, or ImageNet's devkit.
  std::filesystem::path labels;

  // Images whose short side is longer than this are downscaled and encoded anew. With 0, none are.
  int max_short_side = 0;
  int quality = 90;  // Downscaled images are stored as JPEGs of this quality, from 1 to 100.
  // Stores progressive JPEGs as sequential ones, which decode faster to the same pixels.
  bool rewrite_jpegs = false;
  bool exif_rotate = false;
  bool keep_order = false;  // Stores the samples by id, and does not shuffle them.
  uint64_t seed = 0;
  uint64_t shard_bytes = uint64_t{1} << 30;

  // The members from here to `on_notice` change how the work is done, but not the pack's bytes.
  // The converter uses at most this much memory, and at most half of what the machine or its control group has spare.
  uint64_t memory_bytes = uint64_t{4} << 30;
  // With 0, there is one decoding thread for each usable core, but at most one for each 32 MiB of memory.
  int threads = 0;
  // Writes only one of `parts` shares of the shards. Parts may count from 0 or from 1, so part `parts` is part 0.
  int part = 0;
  int parts = 1;
  // Replaces a finished pack, or starts again where an unfinished one has another source or other options.
  bool force = false;

  // Both callbacks are optional, and run on the calling thread. If one throws, the work stops and can be resumed.
  std::function<void(const ConvertProgress&)> on_progress;
  // It gets each note that the user should see, as one printable line.
  std::function<void(const std::string&)> on_notice;

  // These choose columns of the `labels` table, each by its heading or its number from 1. An empty one is inferred.
  std::string image_column;
  std::string label_column;

  // If this is set, only the images that fit it become samples. It is a path within the source, with one *.
  std::string images;
  std::vector<FieldOption> fields;
  // These COCO annotation files add the fields "boxes" and "captions", or give the classes.
  std::vector<std::filesystem::path> coco;

  // Give this in place of `sources` to pack samples that your own code makes.
  std::shared_ptr<SampleSource> samples;
  // Give these in place of `classes` if the names are in no file.
  std::vector<std::string> class_names;
  // Adds to the pack. Its ids, labels and shards stay as they are, even with `force`.
  bool append = false;

  // Stores PNG, BMP, TIFF and PNM images as lossless tiles, so that a crop decodes only the tiles under it.
  bool tile = false;

  // Text files without a byte-order mark are read in this encoding, by a name that iconv knows. Empty means UTF-8.
  std::string encoding;
  // Says what a YOLO line of more than five numbers is: "polygon", "pose" or "prediction". If it is empty, such a line
  // stops the work.
  std::string yolo;
  // Says whether COCO's and YOLO's boxes were drawn on the "stored" or the "upright" picture, where an EXIF tag turns
  // it. If it is empty, the samples that could be either are left out.
  std::string boxes_on;
  // Says whether the numbers in the `labels` table are "labels" or class "names". It is needed only if both would fit.
  std::string label_numbers;
  // Packs a source although its layout looks mistaken, as when its class folders are splits or masks.
  bool accept_layout = false;
};

struct RejectedFile {
  int64_t id = 0;
  std::string path;  // The path within the source need not be UTF-8.
  std::string cause;
};

// Estimates how long one core would take to decode a training crop of every sample, from their formats and sizes.
struct DecodingEstimate {
  double seconds = 0;
  // This many samples are neither JPEGs on the fast path nor tiled. They take `slow_seconds` of the time.
  uint64_t slow_samples = 0;
  double slow_seconds = 0;
  // The most that `rewrite_jpegs` and `tile` could save, in seconds. Some files are of a kind that they leave alone.
  double saved_by_rewriting = 0;
  double saved_by_tiling = 0;
};

// Describes the whole pack, or this part's shards while other parts are unfinished.
struct ConvertResult {
  // This many parts are still to be written. It is 0 once the pack is whole.
  int unfinished_parts = 0;
  std::string fingerprint;  // It is empty until the pack is whole.
  bool resumed = false;

  uint64_t samples = 0;
  uint64_t fast_path = 0;  // This many samples are JPEGs of which a crop can be decoded alone.
  uint64_t reencoded = 0;  // This many samples were downscaled, rewritten or tiled.
  uint64_t class_count = 0;
  bool labelled = false;  // If this is false, every label is -1.
  uint64_t shards = 0;
  uint64_t bytes = 0;

  // These files were left out, and are listed by rising id. After an append, only the new ones are listed.
  std::vector<RejectedFile> rejected;
  uint64_t labels_without_image = 0;
  uint64_t junk_files = 0;  // Counts .DS_Store and the like. A folder such as .git counts once.
  // Counts the files that are not images, by their extension in lower case.
  std::map<std::string, uint64_t> other_files;

  // These columns of the `labels` table were used, named as the options would name them. Without a table they are
  // empty.
  std::string image_column;
  std::string label_column;

  std::vector<Field> fields;

  // These two are set only by an append.
  uint64_t appended = 0;     // This many samples were added.
  uint64_t passed_over = 0;  // This many of the source's files were in the pack already.

  DecodingEstimate decoding;
};

// Writes the pack. A bad file is left out and listed in the result. Throws UsageError for options that cannot work, and
// Error for anything else that stops the work. After any interruption, the same call resumes and gives the same bytes.
ConvertResult Convert(const ConvertOptions& options);

}  // namespace seekless
