#include <CLI/CLI.hpp>

#include "common/command.h"
#include "seekless/bench.h"
#include "seekless/extract.h"
#include "seekless/info.h"
#include "seekless/ls.h"
#include "seekless/preview.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): defining fixed options does not throw
  using namespace seekless::tools;
  CLI::App app("Looks into packs. pack-imagenet makes them, and verify-shards checks and repairs them.", "seekless");
  app.require_subcommand(1);
  int status = 0;  // a subcommand runs while the arguments are parsed, and may set this
  AddInfoCommand(app);
  AddLsCommand(app);
  AddExtractCommand(app, status);
  AddPreviewCommand(app, status);
  AddBenchCommand(app);
  return RunCommand(app, argc, argv, [&] { return static_cast<ExitStatus>(status); });
}
