#include "reader/plan/state.h"

#include <fmt/core.h>

#include "format/json.h"
#include "reader/plan/batching.h"
#include "reader/plan/buckets.h"
#include "seekless/text.h"

namespace seekless::reader {
namespace {

using format::Json;

// Only what shapes the plan: without shuffling, neither the seed nor the window does.
Json SettingsJson(const Selection& selection, const PlanSettings& settings) {
  Json json{{"shuffle", settings.shuffle},
            {"seed", settings.shuffle ? settings.seed : 0},
            {"window_bytes", settings.shuffle ? settings.window_bytes : 0},
            {"drop_last", settings.drop_last},
            {"repeats", settings.repeats},
            {"subset", selection.subset_digest()},
            {"weights", selection.weights_digest()}};
  if (settings.by_id) json["order"] = "id";
  if (!selection.buckets_digest().empty()) json["buckets"] = selection.buckets_digest();
  return json;
}

void CheckStateFits(const Json& state, const Selection& selection, const PlanSettings& settings) {
  if (const uint64_t version = format::UnsignedMember(state, "plan_version"); version != kPlanVersion) {
    throw UsageError(fmt::format("the state has plan version {}, and this release knows {}; upgrade Seekless", version,
                                 kPlanVersion));
  }
  if (const std::string saved = format::DigestMember(state, "pack").Hex(); saved != selection.pack().fingerprint()) {
    if (selection.index().manifest().GrewFrom(saved)) {
      throw UsageError(
          fmt::format("the state was saved before samples were appended to {}, so its epoch has another order now. Do "
                      "not load the state, and call set_epoch to start its epoch again",
                      Printable(selection.pack().path().native())));
    }
    throw UsageError(
        fmt::format("the state is of another pack: its fingerprint is {}, and that of {} is {}. Open that pack, or "
                    "skip the state and call set_epoch to start its epoch again",
                    saved, Printable(selection.pack().path().native()), selection.pack().fingerprint()));
  }
  const Json ours = SettingsJson(selection, settings);
  const auto differs_in = [&](const char* optional_setting) {
    const Json& saved = format::Member(state, "settings");
    return saved.contains(optional_setting) != ours.contains(optional_setting) ||
           (ours.contains(optional_setting) && saved[optional_setting] != ours[optional_setting]);
  };
  for (const auto& setting : ours.items()) {
    if (setting.key() == "order" || setting.key() == "buckets") continue;
    const Json& saved = format::Member(format::Member(state, "settings"), setting.key().c_str());
    if (saved == setting.value()) continue;
    const std::string difference = setting.value().is_string()
                                       ? (setting.key() == "subset" ? "other indices or classes" : "other weights")
                                       : fmt::format("{}={}, not {}", setting.key(),
                                                     Printable(saved.dump().substr(0, 80)), setting.value().dump());
    throw UsageError(
        fmt::format("the state was saved with {}. Use the same setting, or skip the state and call set_epoch to start "
                    "its epoch again",
                    difference));
  }
  if (differs_in("buckets")) {
    throw UsageError(
        "the state was saved with other buckets. Use the same ones, or skip the state and call set_epoch to start its "
        "epoch again");
  }
  if (differs_in("order")) {
    throw UsageError(
        "the state was saved with another order. Use the same one, or skip the state and call set_epoch to start its "
        "epoch again");
  }
}

Progress GetProgress(const Json& state) {
  Progress progress{format::UnsignedMember(state, "epoch"), {}, format::BoolMember(state, "ended")};
  for (const Json& entry : format::ArrayMember(state, "stages", kMaxStretches)) {
    const Stretch stretch{format::UnsignedMember(entry, "world_size", kMaxWorldSize),
                          format::UnsignedMember(entry, "batch_size", kMaxBatchSize),
                          format::UnsignedMember(entry, "steps")};
    if (stretch.world_size == 0 || stretch.batch_size == 0) throw CorruptDataError("a world size or a batch size is 0");
    progress.stretches.push_back(stretch);
  }
  return progress;
}

bool StepsFitTheEpoch(const Progress& progress, const Population& population, const PlanSettings& settings) {
  if (!population.buckets.empty()) {
    return std::ranges::equal(progress.stretches,
                              CountBucketBatches(population, settings, progress.epoch, progress.stretches),
                              [](const Stretch& stretch, uint64_t batches) {
                                return stretch.steps <= Batching{batches, stretch.world_size}.Share(0);
                              });
  }
  uint64_t samples = population.samples;
  for (const Stretch& stretch : progress.stretches) {
    const Batching batching{samples, stretch.world_size, stretch.batch_size, settings.drop_last};
    if (stretch.steps > batching.Count(0)) return false;
    samples = batching.Remaining(stretch.steps);
  }
  return true;
}

}  // namespace

std::string EncodeState(const Selection& selection, const PlanSettings& settings, const Progress& progress) {
  Json stretches = Json::array();
  for (const Stretch& stretch : progress.stretches) {
    if (stretch.steps == 0) continue;
    stretches.push_back(
        {{"world_size", stretch.world_size}, {"batch_size", stretch.batch_size}, {"steps", stretch.steps}});
  }
  return Json{{"plan_version", kPlanVersion},
              {"pack", selection.pack().fingerprint()},
              {"settings", SettingsJson(selection, settings)},
              {"epoch", progress.epoch},
              {"stages", stretches},
              {"ended", progress.ended}}
      .dump();
}

Progress ParseState(std::string_view text, const Selection& selection, const PlanSettings& settings) {
  try {
    if (text.size() > kMaxStateBytes) throw CorruptDataError("it is over 1 MiB");
    const Json state = format::ParseJsonObject(text);
    CheckStateFits(state, selection, settings);
    Progress progress = GetProgress(state);
    if (!StepsFitTheEpoch(progress, selection.population(), settings))
      throw CorruptDataError("it has more steps than the epoch");
    return progress;
  } catch (const CorruptDataError& error) {
    throw UsageError(fmt::format("this is not a Seekless loader's state: {}", error.what()));
  }
}

}  // namespace seekless::reader
