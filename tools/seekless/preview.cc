#include "seekless/preview.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <iterator>
#include <memory>
#include <numeric>
#include <random>

#include "common/command.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/preview/overlay.h"
#include "seekless/preview/png_file.h"
#include "seekless/preview/recipes.h"
#include "seekless/preview/sheet.h"
#include "seekless/preview/stretch.h"
#include "seekless/reader.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

constexpr int kMaxPreviewSamples = 1000;

struct PreviewOptions {
  std::string pack;
  std::string out;
  std::string recipe = "plain";
  int count = 24;
  std::vector<int64_t> ids;
  int columns = 0;
  int64_t seed = 0;
  bool force = false;
};

void CheckPreviewTarget(const PreviewOptions& options) {
  const std::filesystem::file_status status = std::filesystem::symlink_status(options.out);
  if (!std::filesystem::exists(status)) return;
  if (!std::filesystem::is_regular_file(status)) {
    throw UsageError(fmt::format("{} is not a regular file; name a PNG file to write", Printable(options.out)));
  }
  if (!options.force && !IsPreviewFile(options.out)) {
    throw UsageError(fmt::format("{} exists and is not an earlier preview; choose another name, or pass --force",
                                 Printable(options.out)));
  }
}

std::vector<int64_t> PreviewIds(const Pack& pack, const PreviewOptions& options) {
  if (!options.ids.empty()) return options.ids;
  const std::vector<int64_t> all = pack.Ids();
  std::vector<int64_t> chosen;
  std::sample(all.begin(), all.end(), std::back_inserter(chosen), options.count, std::mt19937_64(options.seed));
  return chosen;
}

// `view` holds one image, channels last.
RgbImage Displayed(const Images& view, const Recipe& recipe) {
  if (recipe.pixels) return Stretched(view);
  RgbImage picture = {{view.shape.width, view.shape.height}, std::vector<uint8_t>(view.shape.elements())};
  const auto* values = reinterpret_cast<const float*>(view.data.get());
  for (size_t i = 0; i < picture.pixels.size(); ++i) {
    picture.pixels[i] = std::lround(255 * std::clamp(values[i] * recipe.std[i % 3] + recipe.mean[i % 3], 0.0, 1.0));
  }
  return picture;
}

// The fields that a sheet shows.
std::vector<Field> ShownFields(const Pack& pack, const Recipe& recipe) {
  std::vector<Field> fields = pack.fields();
  std::erase_if(fields, [&](const Field& field) {
    return field.kind == FieldKind::kArray || (internal::About(field.kind).follows_geometry() && recipe.has_policy);
  });
  return fields;
}

// Each view with its masks and boxes, and then its second images.
std::vector<RgbImage> PicturesOf(const Batch& batch, std::span<const Field> fields, const Recipe& recipe) {
  constexpr int kLegibleSide = 128;
  std::vector<RgbImage> pictures;
  for (size_t view = 0; view < batch.views().size(); ++view) {
    const RgbImage plain = Displayed(batch.views()[view], recipe);
    const int factor = std::max(1, kLegibleSide / std::max(plain.size.width, plain.size.height));
    RgbImage picture = Magnified(plain, factor);
    for (const Target& target : batch.targets()) {
      if (target.kind == FieldKind::kMask) DrawMask(target.masks[view], factor, picture);
    }
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].kind == FieldKind::kBoxes)
        DrawBoxes(batch.targets()[i].boxes[view], fields[i].names, factor, picture);
    }
    pictures.push_back(std::move(picture));
    for (const Target& target : batch.targets()) {
      if (target.kind != FieldKind::kImage) continue;
      const RgbImage second = Displayed(target.images[view], recipe);
      pictures.push_back(Magnified(second, std::max(1, plain.size.width * factor / second.size.width)));
    }
  }
  return pictures;
}

// A smaller second image can follow only a size that its fraction divides, so "plain" rounds its own down to one.
std::vector<Transform> StepsFor(const Sample& sample, std::span<const Field> fields, const Recipe& recipe) {
  std::vector<Transform> steps = recipe.steps;
  int grid = 1;
  for (const Field& field : fields) {
    if (field.kind != FieldKind::kImage || recipe.name != "plain") continue;
    const int64_t width = std::get<Array>(sample.fields[field.name]).shape[1];
    grid = std::lcm(grid, std::max(1, static_cast<int>(sample.size.width / width)));
  }
  if (grid == 1) return steps;
  const int64_t long_side = std::max(sample.size.width, sample.size.height);
  const auto fitted = [&](int64_t side) {
    return grid * std::max(1, static_cast<int>(kPlainSide * side / long_side / grid));
  };
  steps.front() = transforms::Resize(Size{fitted(sample.size.width), fitted(sample.size.height)});
  return steps;
}

// Whether the sample's image, or a second one, holds measurements. SampleFields gives those as they are stored.
bool HasDeepImage(const Pack& pack, const Sample& sample) {
  return pack.IsDeep(sample.id) || std::ranges::any_of(pack.fields(), [&](const Field& field) {
           if (field.kind != FieldKind::kImage) return false;
           const Array second = std::get<Array>(sample.fields[field.name]);
           return second.dtype != "uint8" || second.shape[2] != 3;
         });
}

// A reader for each sample, since plain images differ in size. They get the draws of the first epoch with this seed.
Tile PreviewTile(const Pack& pack, int64_t id, const Recipe& chosen, uint64_t seed) {
  const Sample sample = pack.Read(id);
  const Recipe recipe = HasDeepImage(pack, sample) ? StretchingRecipe() : chosen;
  const std::vector<Field> fields = ShownFields(pack, recipe);
  std::vector<std::string> targets(fields.size());
  std::transform(fields.begin(), fields.end(), targets.begin(), [](const Field& field) { return field.name; });
  Reader reader(pack, {.transform = StepsFor(sample, fields, recipe),
                       .seed = seed,
                       .threads = 1,
                       .cache_bytes = 0,
                       .indices = std::vector{id},
                       .channels_last = true,
                       .targets = targets,
                       .pixels = recipe.pixels});
  reader.Start();
  const Batch batch = reader.Next().value();
  std::string caption = !recipe.pixels               ? ""
                        : chosen.name == recipe.name ? "stretched"
                                                     : "stretched, without the recipe";
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string words = InWords(batch.targets()[i], fields[i]);
    if (!words.empty()) caption += (caption.empty() ? "" : "; ") + words;
  }
  return {SideBySide(PicturesOf(batch, fields, recipe)),
          sample.label < 0 ? "no label" : fmt::format("{}: {}", sample.label, pack.classes().at(sample.label)),
          fmt::format("id {} {}", id, std::filesystem::path(sample.path).filename().native()), caption};
}

ExitStatus Preview(const PreviewOptions& options, const Recipe& recipe) {
  CheckPreviewTarget(options);
  const Pack pack(options.pack);
  if (ShownFields(pack, recipe).size() < ShownFields(pack, {}).size()) {
    fmt::print(stderr, "seekless: masks, boxes and second images cannot follow the recipe {}, so they are left out\n",
               recipe.name);
  }
  ExitStatus status = ExitStatus::kClean;
  std::vector<Tile> tiles;
  for (const int64_t id : PreviewIds(pack, options)) {
    try {
      tiles.push_back(PreviewTile(pack, id, recipe, options.seed));
    } catch (const CorruptDataError& error) {
      fmt::print(stderr, "seekless: {}\n", error.what());
      tiles.push_back({{}, "damaged", fmt::format("id {}", id)});
      status = ExitStatus::kFailed;
    }
  }
  const std::string summary =
      fmt::format("{} of {} samples, recipe {}, seed {}", tiles.size(), pack.size(), recipe.name, options.seed);
  SavePreview(ContactSheet(fmt::format("{}: {}", options.pack, summary), tiles, options.columns), options.out);
  fmt::print("Wrote {}: {}\n", Printable(options.out), summary);
  return status;
}

}  // namespace

void AddPreviewCommand(CLI::App& app, int& status) {
  const std::vector<Recipe> recipes = NamedRecipes();
  std::vector<std::string> names(recipes.size());
  std::transform(recipes.begin(), recipes.end(), names.begin(), [](const Recipe& recipe) { return recipe.name; });

  auto options = std::make_shared<PreviewOptions>();
  CLI::App* command = app.add_subcommand("preview", "Draw a labelled contact sheet of what a model would see");
  const CLI::Validator few = CLI::Range(1, kMaxPreviewSamples).description("");
  command->add_option("PACK", options->pack, "The pack's folder or URL")->required()->type_name("");
  command->add_option("OUT.png", options->out, "The picture to write; an earlier preview is replaced")
      ->required()
      ->type_name("");
  command->add_option("--recipe", options->recipe, fmt::format("One of {}", fmt::join(names, ", ")))
      ->check(CLI::IsMember(names).description(""))
      ->type_name("NAME")
      ->capture_default_str();
  CLI::Option* count = command->add_option("--count", options->count, "How many random samples to show");
  count->transform(AsDecimal)->check(few)->type_name("N")->capture_default_str();
  CLI::Option* ids = command->add_option("--ids", options->ids, "Show these samples instead, such as 7,12,40");
  ids->delimiter(',')->transform(AsDecimal)->allow_extra_args(false)->type_name("ID")->excludes(count);
  command
      ->add_option("--columns", options->columns, "How many samples to put in a row. The default is what fits a screen")
      ->transform(AsDecimal)
      ->check(few)
      ->type_name("N");
  command->add_option("--seed", options->seed, "The seed that chooses the samples and their augmentations")
      ->transform(AsDecimal)
      ->type_name("N")
      ->capture_default_str();
  command->add_flag("--force", options->force, "Replace OUT.png even if it is not an earlier preview");
  command->callback([options, recipes, &status] {
    if (options->ids.size() > kMaxPreviewSamples) {
      throw UsageError(fmt::format("--ids takes at most {} ids", kMaxPreviewSamples));
    }
    const auto named = [&](const Recipe& recipe) { return recipe.name == options->recipe; };
    status = static_cast<int>(Preview(*options, *std::find_if(recipes.begin(), recipes.end(), named)));
  });
}

}  // namespace seekless::tools
