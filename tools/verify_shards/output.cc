#include "verify_shards/output.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/json_output.h"
#include "common/problems.h"
#include "common/units.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

size_t CountOfKind(const VerifyReport& report, std::string_view kind) {
  return std::count_if(report.problems.begin(), report.problems.end(),
                       [&](const Problem& problem) { return problem.kind == kind; });
}

void PrintRepair(const std::string& name, const RepairReport& repair) {
  PrintProblemLines(stdout, repair.before.problems);
  for (const std::string& action : repair.actions) fmt::print("Repair: {}\n", action);
  PrintProblemLines(stdout, repair.lost, "Lost: ");
  fmt::print("{} is repaired: it holds {}; {} restored from the source, {} lost.\n", name,
             FormatCount(repair.after.intact, "sample"), FormatCount(repair.restored), FormatCount(repair.lost.size()));
  if (!repair.lost.empty()) {
    fmt::print("The other samples keep their ids. `--repair --source SOURCE` can restore the lost ones at any time.\n");
  }
}

void PrintSound(const std::string& name, const VerifyOutcome& outcome) {
  const VerifyReport& report = outcome.now;
  fmt::print("{} is OK: {} in {}, {} checked in {}.\n", name, FormatCount(report.intact, "sample"),
             FormatCount(report.shards, "shard"), FormatBytes(report.bytes), FormatDuration(outcome.seconds));
  if (outcome.options.deep) fmt::print("Every image decodes.\n");
  if (!outcome.options.sources.empty()) {
    if (outcome.repair) {
      fmt::print("It was not compared with the source: --source without --repair does that.\n");
    } else if (report.recoded == 0) {
      fmt::print("It matches the source.\n");
    } else {
      fmt::print("It has all the pixels of the source. Of {}, it has neither the file nor its metadata.\n",
                 FormatCount(report.recoded, "recoded image"));
    }
  }
  if (report.other_files > 0) {
    fmt::print("Besides its images, the source has {} that the pack does not hold.\n",
               FormatCount(report.other_files, "file"));
  }
  if (report.rejected > 0) fmt::print("It lacks {} that packing left out.\n", FormatCount(report.rejected, "file"));
  if (report.lost > 0) fmt::print("It lacks {} that a repair gave up.\n", FormatCount(report.lost, "sample"));
  if (report.rejected + report.lost > 0) fmt::print("`seekless ls --left-out` has the list.\n");
}

void PrintUnsound(const std::string& name, const VerifyOutcome& outcome) {
  const VerifyReport& report = outcome.now;
  PrintProblemLines(stdout, report.problems);
  const size_t differences = CountOfKind(report, "source");
  const size_t undecodable = CountOfKind(report, "image");
  const size_t left_out = CountOfKind(report, "left_out");
  const size_t altered = CountOfKind(report, "altered");
  if (differences + undecodable + left_out + altered < report.problems.size()) {
    fmt::print("{} is DAMAGED: {} affected, {} intact.\n", name, FormatCount(CountOfKind(report, "sample"), "sample"),
               FormatCount(report.intact));
    fmt::print(
        "Run verify-shards on the pack with `--repair --source SOURCE` to restore everything, or with `--repair` alone "
        "to keep what is intact.\n");
  }
  if (undecodable > 0) {
    fmt::print("{} holds {} that cannot be used despite valid checksums. Pack the source again.\n", name,
               FormatCount(undecodable, "image"));
  }
  if (differences > 0) fmt::print("{} differs from the source in {}.\n", name, FormatCount(differences, "file"));
  if (left_out + altered == 0) return;
  fmt::print("{} {}cannot replace the source: packing left out {} and altered {}. Keep those originals.\n", name,
             HasOnlyLossesOfPacking(report) ? "is sound, but it " : "", FormatCount(left_out, "file"),
             FormatCount(altered, "image"));
}

}  // namespace

bool HasOnlyLossesOfPacking(const VerifyReport& report) {
  return CountOfKind(report, "left_out") + CountOfKind(report, "altered") == report.problems.size();
}

void PrintVerifyText(const VerifyOutcome& outcome) {
  const std::string name = Printable(outcome.path.native());
  const bool repaired = outcome.repair && !(outcome.repair->actions.empty() && outcome.repair->lost.empty());
  if (repaired) PrintRepair(name, *outcome.repair);
  if (!outcome.now.problems.empty()) {
    PrintUnsound(name, outcome);
  } else if (!repaired || outcome.options.deep) {
    PrintSound(name, outcome);
  }
}

void PrintVerifyJson(const VerifyOutcome& outcome) {
  const VerifyReport& report = outcome.now;
  BeginJsonObject({{"path", JsonText(outcome.path.native())},
                   {"ok", report.problems.empty()},
                   {"shards", report.shards},
                   {"bytes", report.bytes},
                   {"intact", report.intact},
                   {"rejected", report.rejected},
                   {"lost", report.lost},
                   {"recoded", report.recoded},
                   {"other_files", report.other_files},
                   {"seconds", outcome.seconds}},
                  "problems");
  PrintProblemsJson(report.problems);
  if (const std::optional<RepairReport>& repair = outcome.repair) {
    fmt::print(",\n  \"repair\": ");
    BeginJsonObject({{"actions", repair->actions}, {"restored", repair->restored}}, "problems");
    PrintProblemsJson(repair->before.problems);
    fmt::print(",\n  \"lost\": ");
    PrintProblemsJson(repair->lost);
    fmt::print("}}");
  }
  fmt::print("\n}}\n");
}

}  // namespace seekless::tools
