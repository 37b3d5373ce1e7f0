// pack-imagenet SOURCE... PACK
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <charconv>
#include <chrono>

#include "common/command.h"
#include "common/progress.h"
#include "pack_imagenet/parquet.h"
#include "pack_imagenet/report.h"
#include "seekless/convert.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

struct Arguments {
  ConvertOptions options;
  std::vector<std::string> paths;
  std::string classes;
  std::string labels;
  std::vector<std::string> fields;
  std::vector<std::string> coco;
  std::string allow_folder;
  std::string part = "0/1";
  bool skip_bad = false;
  bool json = false;
  bool quiet = false;
};

void DefineOptions(CLI::App& app, Arguments& arguments) {
  ConvertOptions& options = arguments.options;
  const auto not_empty = [](const std::string& text) { return text.empty() ? "the path is empty" : ""; };
  app.add_option("SOURCES_AND_PACK", arguments.paths,
                 "One or more sources, and then the pack to write. A source is a folder, a tar or zip archive, a "
                 "folder inside one, a pack, or a Parquet file")
      ->type_name("");
  app.add_option(
         "--classes", arguments.classes,
         "Take the class names, in label order, from this list or pack. Give a validation split its training pack")
      ->type_name("FILE|PACK")
      ->check(not_empty);
  app.add_option(
         "--labels", arguments.labels,
         "Take each image's class or fields from this table: CSV, TSV, JSON Lines, a Caffe list, or ImageNet's devkit")
      ->type_name("FILE")
      ->check(not_empty);
  app.add_option("--image-column", options.image_column,
                 "The table's column that names the images, by its heading or its number from 1")
      ->type_name("NAME");
  app.add_option("--label-column", options.label_column,
                 "The table's column that holds the classes, by its heading or its number from 1")
      ->type_name("NAME");
  app.add_option("--label-numbers", options.label_numbers,
                 "If the classes are named by numbers, say whether the table holds their labels or their names")
      ->type_name("labels|names");
  app.add_option("--encoding", options.encoding,
                 "The encoding of text files that are not UTF-8, such as cp1252, gbk or shift_jis")
      ->type_name("NAME");
  app.add_flag("--accept-layout", options.accept_layout,
               "Pack the source although its layout looks mistaken, as when its class folders are splits or masks");
  app.add_option(
         "--images", options.images,
         "Pack only the images whose paths fit this pattern, as in 'JPEGImages/*.jpg'. Folders are then not classes")
      ->type_name("PATTERN")
      ->check(not_empty);
  app.add_option("--field", arguments.fields,
                 "Add a field from the table's columns, as in age:float, or from files, as in 'mask:mask=masks/*.png'. "
                 "KIND is " +
                     internal::ListKindsOfFields())
      ->type_name("NAME:KIND[=FROM]")
      ->allow_extra_args(false);
  app.add_option("--yolo", options.yolo, "Say what a YOLO line of more than five numbers describes")
      ->type_name("polygon|pose|prediction");
  app.add_option("--boxes-on", options.boxes_on,
                 "For photographs that an EXIF tag turns, say whether the boxes were drawn on the stored or the "
                 "upright picture")
      ->type_name("stored|upright");
  app.add_option("--coco", arguments.coco, "Take boxes, captions or classes from a COCO annotation file")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->check(not_empty);
  CLI::Option* const resize =
      app.add_option("--max-short-side", options.max_short_side,
                     "Downscale images whose short side is longer than this. The pack gets smaller, and loses detail")
          ->transform(AsDecimal)
          ->type_name("PX")
          ->check(CLI::Range(1, 65500).description(""));
  app.add_option("--quality", options.quality, "The JPEG quality of downscaled images, from 1 to 100")
      ->transform(AsDecimal)
      ->capture_default_str()
      ->needs(resize);
  app.add_flag("--rewrite-jpegs", options.rewrite_jpegs,
               "Store progressive JPEGs as sequential ones, which decode faster to the same pixels");
  app.add_flag("--tile", options.tile,
               "Store PNG, BMP, TIFF and PNM images as tiles, which decode faster to the same pixels");
  app.add_flag("--exif-rotate", options.exif_rotate, "Turn images upright, as their EXIF orientation says");
  app.add_option("--allow-folder", arguments.allow_folder, "Let the rows of Parquet files read images from this folder")
      ->type_name("FOLDER")
      ->check(not_empty);
  app.add_flag("--skip-bad", arguments.skip_bad, "Exit with 0, and not 3, when files are left out");
  app.add_option("--seed", options.seed, "The seed of the order in which the samples are stored")
      ->transform(AsDecimal)
      ->type_name("INT")
      ->capture_default_str();
  AddBytesOption(app, "--shard-size", options.shard_bytes,
                 "About how much of the source goes into each shard, which is one file of the pack");
  AddBytesOption(app, "--memory", options.memory_bytes,
                 "The most memory to use. Less is used if the machine has little to spare");
  app.add_option("--threads", options.threads,
                 "The number of decoding threads. The default is one for each core, as far as --memory allows")
      ->transform(AsDecimal)
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_flag("--keep-order", options.keep_order, "Store the samples by id, unshuffled, as for a test set");
  app.add_option("--part", arguments.part,
                 "Write share I of N, so that N machines can pack together. I may count from 0 or from 1")
      ->type_name("I/N");
  app.add_flag("--append", options.append,
               "Add the files that the pack lacks. Its ids, labels and shards stay as they are");
  app.add_flag("--force", options.force,
               "Replace an existing pack once the new one is whole, or give up unfinished work that had other options");
  app.add_flag("--json", arguments.json, "Print the summary as JSON");
  app.add_flag("-q,--quiet", arguments.quiet, "Print no progress and no summary, but still warnings and errors");
  app.footer(
      "Examples:\n  pack-imagenet imagenet/train train.pack\n  pack-imagenet imagenet/val val.pack --classes "
      "train.pack\n  pack-imagenet images train.pack --labels train.csv\n  pack-imagenet VOC2012 voc.pack --images "
      "'JPEGImages/*.jpg' --field 'mask:mask=SegmentationClass/*.png'\n\nAn interrupted run resumes when the same "
      "command is run again.\nExit status: 0 done; 1 failed; 2 wrong usage; 3 done, but with files left out.");
}

bool ParseDecimal(std::string_view text, int& value) {
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc() && parsed.ptr == text.data() + text.size();
}

FieldOption ParseField(std::string_view text) {
  const size_t colon = text.find(':');
  const size_t equals = std::min(text.find('='), text.size());
  const std::optional<FieldKind> kind =
      colon < equals ? FieldKindNamed(text.substr(colon + 1, equals - colon - 1)) : std::nullopt;
  if (!kind || equals + 1 == text.size()) {
    throw UsageError(fmt::format("--field must have the form NAME:KIND or NAME:KIND=FROM, not \"{}\". KIND is {}",
                                 Printable(text), internal::ListKindsOfFields()));
  }
  return {std::string(text.substr(0, colon)), *kind, std::string(text.substr(std::min(equals + 1, text.size())))};
}

ConvertOptions ToOptions(const Arguments& arguments) {
  ConvertOptions options = arguments.options;
  if (arguments.paths.size() < 2) {
    throw UsageError("give a source and then the pack to write, as in: pack-imagenet train/ train.pack");
  }
  options.sources.assign(arguments.paths.begin(), arguments.paths.end() - 1);
  options.pack = arguments.paths.back();
  options.classes = arguments.classes;
  options.labels = arguments.labels;
  options.coco.assign(arguments.coco.begin(), arguments.coco.end());
  for (const std::string& field : arguments.fields) options.fields.push_back(ParseField(field));
  const std::string_view part = arguments.part;
  const size_t slash = part.find('/');
  if (slash == std::string_view::npos || !ParseDecimal(part.substr(0, slash), options.part) ||
      !ParseDecimal(part.substr(slash + 1), options.parts)) {
    throw UsageError(fmt::format("--part must have the form I/N, such as 3/8, not \"{}\"", Printable(part)));
  }
  return options;
}

const char* StageName(ConvertProgress::Stage stage) {
  using Stage = ConvertProgress::Stage;
  return stage == Stage::kListing ? "Listing" : stage == Stage::kReading ? "Reading (1/2)" : "Writing (2/2)";
}

ExitStatus Pack(const Arguments& arguments) {
  ConvertOptions options = ToOptions(arguments);
  Report report{.pack = options.pack, .is_append = options.append};
  ProgressBar bar(arguments.quiet);
  bool has_begun = false;
  options.on_progress = [&](const ConvertProgress& progress) {
    has_begun |= progress.stage != ConvertProgress::Stage::kListing;
    bar.Update(StageName(progress.stage), progress.bytes, progress.total_bytes, progress.images);
  };
  options.on_notice = [&](const std::string& notice) {
    bar.Note("note: " + notice);
    report.notices.push_back(notice);
  };
  const std::shared_ptr<ParquetSamples> parquet = ParquetSamples::TakeFrom(options, arguments.allow_folder);
  SayOnInterrupt("pack-imagenet: interrupted. Run the same command to resume.");
  const auto start = std::chrono::steady_clock::now();
  try {
    report.result = Convert(options);
  } catch (const IoError& error) {
    if (!has_begun) throw;
    throw IoError(fmt::format("{}. The work so far is kept: {} and run the same command to resume", error.what(),
                              error.code() == ENOSPC || error.code() == EDQUOT ? "make room" : "remove the cause"),
                  error.code());
  }
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  bar.Clear();
  if (parquet && options.labels.empty()) {
    report.result.image_column = parquet->image_column;
    report.result.label_column = parquet->label_column;
  }

  for (const std::string& line : LeftOutLines(report.result.rejected)) bar.Note(line);
  if (arguments.json) {
    PrintJsonReport(report);
  } else if (!arguments.quiet) {
    PrintTextReport(report);
  }
  return report.result.rejected.empty() || arguments.skip_bad ? ExitStatus::kClean : ExitStatus::kSamplesLeftOut;
}

}  // namespace
}  // namespace seekless::tools

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): defining fixed options does not throw
  CLI::App app("Packs any image dataset into a few large files that read at the speed of the disk.", "pack-imagenet");
  seekless::tools::Arguments arguments;
  seekless::tools::DefineOptions(app, arguments);
  return seekless::tools::RunCommand(app, argc, argv, [&] { return seekless::tools::Pack(arguments); });
}
