#include "converter/inherited_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

// With their names.
std::vector<std::pair<const format::Packing*, const std::string*>> PackingsOf(const Sources& sources) {
  std::vector<std::pair<const format::Packing*, const std::string*>> packs;
  for (const auto& source : sources) {
    const std::optional<SampleTraits>& samples = source->traits().samples;
    if (samples && samples->packing) packs.emplace_back(&*samples->packing, &samples->name);
  }
  return packs;
}

}  // namespace

void ContinueOptions(const format::Description& pack, bool has_files, ConvertOptions& options) {
  const ConvertOptions defaults;
  const auto follow = [&]<typename T>(const char* name, T ConvertOptions::*member, std::type_identity_t<T> value) {
    if (options.*member != defaults.*member && options.*member != value) {
      const bool is_off = value == T();
      throw UsageError(fmt::format("{} was packed {} {}{}, and an append follows it. Leave the option out",
                                   Printable(options.pack.native()), is_off ? "without" : "with",
                                   internal::Option(name), is_off ? "" : fmt::format(" {}", value)));
    }
    options.*member = value;
  };
  const format::Packing& packing = pack.packing;
  follow("max_short_side", &ConvertOptions::max_short_side, static_cast<int>(packing.max_short_side));
  if (packing.max_short_side > 0) follow("quality", &ConvertOptions::quality, static_cast<int>(packing.quality));
  follow("rewrite_jpegs", &ConvertOptions::rewrite_jpegs, packing.rewrite_jpegs);
  follow("tile", &ConvertOptions::tile, packing.tile);
  follow("exif_rotate", &ConvertOptions::exif_rotate, packing.exif_rotate);
  follow("keep_order", &ConvertOptions::keep_order, packing.keep_order);
  if (options.seed == defaults.seed) options.seed = packing.seed;
  if (options.shard_bytes == defaults.shard_bytes) options.shard_bytes = packing.shard_bytes;
  if (!has_files) return;
  if (options.images.empty()) options.images = packing.images;
  if (options.image_column.empty() && !options.labels.empty()) options.image_column = packing.image_column;
  for (const Field& field : pack.fields) {
    const bool is_given = std::ranges::count(options.fields, field.name, &FieldOption::name) > 0;
    if (!is_given && !field.from.empty()) options.fields.push_back({field.name, field.kind, field.from});
  }
}

void InheritPacking(const Sources& sources, format::Packing& packing) {
  const auto treatment = [](const format::Packing& one) {
    return std::tie(one.max_short_side, one.quality, one.rewrite_jpegs, one.exif_rotate, one.images);
  };
  const auto packs = PackingsOf(sources);
  const auto is_like_first = [&](const auto& pack) { return treatment(*pack.first) == treatment(*packs[0].first); };
  if (packs.size() == sources.size() && std::ranges::all_of(packs, is_like_first)) {
    const format::Packing& first = *packs[0].first;
    if (packing.max_short_side == 0 || (first.max_short_side > 0 && first.max_short_side < packing.max_short_side)) {
      packing.max_short_side = first.max_short_side;
      packing.quality = first.quality;
    }
    packing.rewrite_jpegs |= first.rewrite_jpegs;
    packing.exif_rotate |= first.exif_rotate;
    packing.images = first.images;
    if (packing.image_column.empty()) packing.image_column = first.image_column;
  }
  // Only a pack that is made of tiled packs alone is tiled unasked.
  const auto is_tiled = [](const auto& pack) { return pack.first->tile; };
  packing.tile |= packs.size() == sources.size() && std::ranges::all_of(packs, is_tiled);
  for (const auto& pack : packs) {
    if (packing.encoder.empty()) packing.encoder = pack.first->encoder;
  }
}

void CheckTurning(const Sources& sources, const format::Packing& packing, const Notice& notice) {
  for (const auto& [own, name] : PackingsOf(sources)) {
    if (packing.exif_rotate && !own->exif_rotate && (own->max_short_side > 0 || own->tile)) {
      notice(
          fmt::format("the images that {} holds {} have lost their EXIF tags, so {} cannot turn them. If any lie "
                      "sideways, pack the original files",
                      *name,
                      own->max_short_side == 0 ? "as tiles"
                      : own->tile              ? "downscaled or as tiles"
                                               : "downscaled",
                      internal::Setting("exif_rotate", true)));
    }
    if (packing.exif_rotate || !own->exif_rotate) continue;
    throw UsageError(fmt::format("{0} was packed with {1}, so the pack that takes its samples needs {1} too", *name,
                                 internal::Setting("exif_rotate", true)));
  }
}

}  // namespace seekless::converter
