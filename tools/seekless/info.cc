#include "seekless/info.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "common/fields.h"
#include "common/json_output.h"
#include "common/units.h"
#include "seekless/aspect_ratios.h"
#include "seekless/pack.h"
#include "seekless/text.h"
#include "seekless/verify.h"

namespace seekless::tools {
namespace {

double FastPathShare(const PackInfo& info) { return info.samples == 0 ? 0 : 1.0 * info.fast_path / info.samples; }

std::string SizeText(Size size) { return fmt::format("{}x{}", size.width, size.height); }

std::string BalanceText(const PackInfo& info) {
  const std::vector<uint64_t>& counts = info.class_samples;
  const auto describe = [&](auto place) {
    return fmt::format("{} ({})", FormatCount(*place), Printable(info.classes[place - counts.begin()]));
  };
  const auto fewest = std::min_element(counts.begin(), counts.end());
  const auto most = std::max_element(counts.begin(), counts.end());
  if (*fewest == *most) return FormatCount(*most, "sample") + " in each class";
  std::vector<uint64_t> sorted = counts;
  std::sort(sorted.begin(), sorted.end());
  std::string text = fmt::format("fewest {}, median {}, most {}", describe(fewest),
                                 FormatCount(sorted[sorted.size() / 2]), describe(most));
  if (*fewest == 0)
    text += fmt::format("; {} empty", FormatCount(std::count(counts.begin(), counts.end(), 0), "class"));
  return text;
}

std::string PackingText(const PackInfo& info) {
  std::string text = fmt::format("--seed {} --shard-size {}", info.seed, info.shard_bytes);
  if (!info.images.empty()) text += fmt::format(" --images '{}'", Printable(info.images));
  if (info.keep_order) text += " --keep-order";
  if (info.rewrite_jpegs) text += " --rewrite-jpegs";
  if (info.tile) text += " --tile";
  if (info.exif_rotate) text += " --exif-rotate";
  if (info.max_short_side > 0)
    text += fmt::format(" --max-short-side {} --quality {}", info.max_short_side, info.quality);
  return text;
}

std::string PixelsText(const PixelSurvey& survey) {
  std::string text;
  for (const PixelSurvey::Kind& kind : survey.kinds) {
    text += fmt::format("{}{} with {}", text.empty() ? "" : "; ", FormatCount(kind.samples),
                        kind.obstacle.empty() ? DescribePixels(kind.type) : kind.obstacle);
  }
  if (survey.examined < survey.candidates) {
    text += fmt::format(" (looked at {} of the {} that are not JPEGs)", FormatCount(survey.examined),
                        FormatCount(survey.candidates));
  }
  const bool has_deep = std::ranges::any_of(survey.kinds, &PixelSurvey::Kind::is_deep);
  return has_deep ? text + R"(. A loader needs pixels="stored" or pixels="rgb")" : text;
}

Json PixelsJson(const PixelSurvey& survey) {
  Json kinds = Json::array();
  for (const PixelSurvey::Kind& kind : survey.kinds) {
    const bool is_known = kind.obstacle.empty();
    kinds.push_back({{"bands", is_known ? Json(kind.type.bands) : Json()},
                     {"dtype", is_known ? Json(DataTypeName(kind.type.dtype)) : Json()},
                     {"deep", kind.is_deep},
                     {"samples", kind.samples}});
  }
  return {{"candidates", survey.candidates}, {"examined", survey.examined}, {"kinds", kinds}};
}

void PrintInfoText(const PackInfo& info, const PixelSurvey& pixels, std::span<const Size> sizes,
                   std::span<const Size> buckets) {
  const auto row = [](std::string_view name, const std::string& value) { fmt::print("{:<13}{}\n", name, value); };
  row("Samples", FormatCount(info.samples) +
                     (info.unlabelled > 0 ? ", " + FormatCount(info.unlabelled) + " without a label" : ""));
  if (info.rejected + info.lost > 0) {
    row("Left out", fmt::format("{} rejected when packing, {} lost to damage (see `seekless ls --left-out`)",
                                FormatCount(info.rejected), FormatCount(info.lost)));
  }
  row("Classes", FormatCount(info.classes.size()));
  if (!info.classes.empty()) row("Balance", BalanceText(info));
  for (const Field& field : info.fields) row("Field", DescribeField(field));
  row("Size", fmt::format("{} in {}", FormatBytes(info.bytes), FormatCount(info.shards, "shard")));
  if (info.samples > 0) {
    row("Images", fmt::format("{} and {} on average; from {} to {}", FormatBytes(info.image_bytes / info.samples),
                              SizeText(info.mean_size), SizeText(info.smallest), SizeText(info.largest)));
    row("Aspect", AspectRatiosText(sizes));
    std::string formats;
    for (const auto& [name, count] : info.formats) formats += fmt::format(", {} {}", FormatCount(count), name);
    row("Formats", formats.substr(2));
    if (pixels.examined > 0) row("Pixels", PixelsText(pixels));
    row("Fast path", fmt::format("{} ({:.1f}%)", FormatCount(info.fast_path), 100 * FastPathShare(info)));
  }
  row("Packed with", PackingText(info));
  if (!info.encoder.empty())
    row("Re-encoded", fmt::format("{}, by {}", FormatCount(info.reencoded), Printable(info.encoder)));
  row("Version", std::to_string(info.format_version));
  row("Fingerprint", info.fingerprint);
  if (!buckets.empty()) PrintBuckets(buckets, sizes);
}

void PrintInfoJson(const PackInfo& info, const PixelSurvey& pixels, std::span<const Size> sizes,
                   std::span<const Size> buckets) {
  const auto size_json = [](Size size) { return Json{{"width", size.width}, {"height", size.height}}; };
  Json classes = Json::array();
  for (const std::string& name : info.classes) classes.push_back(JsonText(name));
  const bool resized = info.max_short_side > 0;
  PrintJson({{"format_version", info.format_version},
             {"fingerprint", info.fingerprint},
             {"samples", info.samples},
             {"unlabelled", info.unlabelled},
             {"rejected", info.rejected},
             {"lost", info.lost},
             {"shards", info.shards},
             {"bytes", info.bytes},
             {"image_bytes", info.image_bytes},
             {"formats", info.formats},
             {"pixels", PixelsJson(pixels)},
             {"fast_path", info.fast_path},
             {"fast_path_share", FastPathShare(info)},
             {"reencoded", info.reencoded},
             {"smallest", size_json(info.smallest)},
             {"largest", size_json(info.largest)},
             {"mean_size", size_json(info.mean_size)},
             {"aspect_ratios", AspectRatiosJson(sizes)},
             {"buckets", buckets.empty() ? Json() : BucketsJson(buckets, sizes)},
             {"packing",
              {{"seed", info.seed},
               {"shard_bytes", info.shard_bytes},
               {"keep_order", info.keep_order},
               {"exif_rotate", info.exif_rotate},
               {"rewrite_jpegs", info.rewrite_jpegs},
               {"tile", info.tile},
               {"max_short_side", resized ? Json(info.max_short_side) : Json()},
               {"quality", resized ? Json(info.quality) : Json()},
               {"images", info.images.empty() ? Json() : JsonText(info.images)},
               {"encoder", info.encoder.empty() ? Json() : JsonText(info.encoder)}}},
             {"fields", FieldsToJson(info.fields)},
             {"classes", classes},
             {"class_samples", info.class_samples}});
}

}  // namespace

void AddInfoCommand(CLI::App& app) {
  struct Arguments {
    std::string pack;
    bool json = false;
    std::vector<std::string> buckets;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command =
      app.add_subcommand("info", "Show counts, sizes, aspect ratios, class balance, formats and packing options");
  command->add_option("PACK", arguments->pack, "The pack's folder or URL")->required()->type_name("");
  command->add_flag("--json", arguments->json, "Print JSON, with the count of every class");
  command->add_option("--buckets", arguments->buckets, "Show how the images would fill these buckets")
      ->type_name("HEIGHTxWIDTH,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command->callback([arguments] {
    const std::vector<Size> buckets = ParseBuckets(arguments->buckets);
    const PackInfo info = DescribePack(arguments->pack);
    (arguments->json ? PrintInfoJson : PrintInfoText)(info, SurveyPixels(arguments->pack),
                                                      Pack(arguments->pack).Sizes(), buckets);
  });
}

}  // namespace seekless::tools
