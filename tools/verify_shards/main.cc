#include <CLI/CLI.hpp>
#include <chrono>
#include <string>
#include <vector>

#include "common/command.h"
#include "common/progress.h"
#include "seekless/verify.h"
#include "verify_shards/output.h"

namespace seekless::tools {
namespace {

struct VerifyArguments {
  std::string path;
  std::vector<std::string> sources;
  std::string labels;
  std::vector<std::string> coco;
  std::string encoding;
  std::string yolo;
  std::string boxes_on;
  bool deep = false;
  bool repair = false;
  bool json = false;
  bool quiet = false;
  int threads = 0;
};

VerifyOutcome VerifyOrRepair(const VerifyArguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  ProgressBar bar(arguments.quiet);
  VerifyOptions options = {.deep = arguments.deep,
                           .sources = {arguments.sources.begin(), arguments.sources.end()},
                           .threads = arguments.threads};
  VerifyOutcome outcome = {.path = arguments.path, .options = options};
  options.on_progress = [&](std::string_view stage, uint64_t done, uint64_t total) { bar.Update(stage, done, total); };
  if (arguments.repair) {
    SayOnInterrupt("Interrupted. The pack is no worse; run the same command to finish the repair.");
    outcome.repair = RepairPack(outcome.path, {std::exchange(options.sources, {}),
                                               options.on_progress,
                                               arguments.labels,
                                               {arguments.coco.begin(), arguments.coco.end()},
                                               arguments.encoding,
                                               arguments.yolo,
                                               arguments.boxes_on});
    outcome.now = outcome.repair->after;
  }
  if (!arguments.repair || arguments.deep) outcome.now = VerifyPack(outcome.path, options);
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return outcome;
}

ExitStatus RunVerifyShards(const VerifyArguments& arguments) {
  const VerifyOutcome outcome = VerifyOrRepair(arguments);
  (arguments.json ? PrintVerifyJson : PrintVerifyText)(outcome);
  if (!HasOnlyLossesOfPacking(outcome.now)) return ExitStatus::kFailed;
  if (!outcome.now.problems.empty()) return ExitStatus::kSamplesLeftOut;
  return outcome.repair && !outcome.repair->lost.empty() ? ExitStatus::kSamplesLeftOut : ExitStatus::kClean;
}

}  // namespace
}  // namespace seekless::tools

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): defining fixed options does not throw
  seekless::tools::VerifyArguments arguments;
  CLI::App app("Checks every byte of a pack, names each damaged sample, and repairs.", "verify-shards");
  app.add_option("PACK", arguments.path, "A pack or one shard, as a path or a URL")->required()->type_name("");
  app.add_flag("--deep", arguments.deep, "Also decode every image and field, and check that crops decode correctly");
  CLI::Option* const source =
      app.add_option("--source", arguments.sources,
                     "Compare the pack with the folder or archive that was packed. With --repair, restore damaged "
                     "samples from it. For several sources, repeat the option in their original order")
          ->allow_extra_args(false)
          ->type_name("SOURCE");
  CLI::Option* const repair = app.add_flag("--repair", arguments.repair,
                                           "Rebuild what is damaged, and give up the samples that cannot be restored");
  app.add_option("--labels", arguments.labels, "The table that the pack's fields came from, which restoring them needs")
      ->type_name("FILE")
      ->needs(source, repair);
  app.add_option("--coco", arguments.coco, "A COCO file that the pack's fields came from, which restoring them needs")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->needs(source, repair);
  app.add_option("--encoding", arguments.encoding, "The --encoding that pack-imagenet was given")
      ->type_name("NAME")
      ->needs(source, repair);
  app.add_option("--yolo", arguments.yolo, "The --yolo that pack-imagenet was given")
      ->type_name("polygon|pose|prediction")
      ->needs(source, repair);
  app.add_option("--boxes-on", arguments.boxes_on, "The --boxes-on that pack-imagenet was given")
      ->type_name("stored|upright")
      ->needs(source, repair);
  app.add_option("--threads", arguments.threads,
                 "The number of threads that decode for --deep. The default is one for each core")
      ->transform(seekless::tools::AsDecimal)
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N");
  app.add_flag("--json", arguments.json, "Print the result as JSON");
  app.add_flag("-q,--quiet", arguments.quiet, "Show no progress");
  app.footer(
      "Exit status:\n  0  The pack is sound, or was repaired without loss.\n  1  It is damaged or differs from the "
      "source, or the command failed.\n  2  The usage is wrong.\n  3  A repair gave up samples, or packing left out or "
      "altered some of the source's images.");
  return seekless::tools::RunCommand(app, argc, argv, [&] { return seekless::tools::RunVerifyShards(arguments); });
}
