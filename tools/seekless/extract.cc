#include "seekless/extract.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "common/command.h"
#include "common/json_output.h"
#include "common/problems.h"
#include "common/progress.h"
#include "common/units.h"
#include "seekless/text.h"
#include "seekless/verify.h"

namespace seekless::tools {
namespace {

struct ExtractArguments {
  std::string pack;
  std::string target;
  bool json = false;
  bool quiet = false;
};

void PrintExtractText(const ExtractReport& report, const std::string& target) {
  PrintProblemLines(stderr, report.problems, "Not extracted: ");
  fmt::print("Wrote {} to {}", FormatCount(report.written, "file"), Printable(target));
  if (report.present > 0) fmt::print("; {} already there", FormatCount(report.present));
  if (!report.problems.empty()) fmt::print("; {} not extracted", FormatCount(report.problems.size()));
  fmt::print(".\n");
  if (report.reencoded > 0) {
    fmt::print("{} of them were downscaled, rewritten or tiled: they are new JPEGs or PNGs under the original names.\n",
               FormatCount(report.reencoded));
  }
}

ExitStatus RunExtract(const ExtractArguments& arguments) {
  ProgressBar bar(arguments.quiet);
  SayOnInterrupt("Interrupted. Run the same command to extract the rest.");
  const ExtractReport report =
      ExtractPack(arguments.pack, arguments.target,
                  [&](std::string_view stage, uint64_t done, uint64_t total) { bar.Update(stage, done, total); });
  bar.Clear();
  if (arguments.json) {
    BeginJsonObject({{"written", report.written}, {"present", report.present}, {"reencoded", report.reencoded}},
                    "problems");
    PrintProblemsJson(report.problems);
    fmt::print("\n}}\n");
  } else {
    PrintExtractText(report, arguments.target);
  }
  return report.problems.empty() ? ExitStatus::kClean : ExitStatus::kSamplesLeftOut;
}

}  // namespace

void AddExtractCommand(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<ExtractArguments>();
  CLI::App* command = app.add_subcommand("extract", "Write the stored files back to a folder, replacing nothing");
  command->add_option("PACK", arguments->pack, "The pack's folder or URL")->required()->type_name("");
  command->add_option("FOLDER", arguments->target, "The folder to write to, which is made if it is missing")
      ->required()
      ->type_name("");
  command->add_flag("--json", arguments->json, "Print the result as JSON");
  command->add_flag("-q,--quiet", arguments->quiet, "Show no progress");
  command->callback([arguments, &status] { status = static_cast<int>(RunExtract(*arguments)); });
}

}  // namespace seekless::tools
