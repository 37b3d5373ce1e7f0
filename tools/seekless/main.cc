#include <CLI/CLI.hpp>
#include <string_view>

#include "common/command.h"
#include "seekless/bench.h"
#include "seekless/extract.h"
#include "seekless/info.h"
#include "seekless/ls.h"
#include "seekless/preview.h"
#include "seekless/run.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): defining fixed options does not throw
  using namespace seekless::tools;
  if (argc > 1 && std::string_view(argv[1]) == "run") return BecomeLauncher({argv + 2, argv + argc});
  CLI::App app("Runs training scripts, and looks into packs. pack-imagenet makes packs, and verify-shards checks them.",
               "seekless");
  app.require_subcommand(1);
  app.add_subcommand("run", "Run a training script unchanged, say what slows it, and feed it from packs");
  int status = 0;  // a subcommand runs while the arguments are parsed, and may set this
  AddInfoCommand(app);
  AddLsCommand(app);
  AddExtractCommand(app, status);
  AddPreviewCommand(app, status);
  AddBenchCommand(app);
  return RunCommand(app, argc, argv, [&] { return static_cast<ExitStatus>(status); });
}
