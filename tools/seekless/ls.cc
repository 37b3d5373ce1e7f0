#include "seekless/ls.h"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <utility>

#include "common/json_output.h"
#include "seekless/pack.h"
#include "seekless/text.h"
#include "seekless/verify.h"

namespace seekless::tools {
namespace {

struct LsArguments {
  std::string pack;
  bool left_out = false;
  bool json = false;
};

Json SampleJson(const SampleInfo& sample, const std::string* class_name) {
  Json json = {{"id", sample.id},
               {"label", sample.label},
               {"class", class_name != nullptr ? JsonText(*class_name) : Json()},
               {"path", JsonText(sample.path)}};
  if (!sample.absent.empty()) {
    json["cause"] = JsonText(sample.absent);
    return json;
  }
  json.update({{"format", sample.format},
               {"width", sample.size.width},
               {"height", sample.size.height},
               {"bytes", sample.bytes},
               {"fast_path", sample.fast_path},
               {"reencoded", sample.reencoded},
               {"shard", sample.shard}});
  return json;
}

void PrintSampleRow(const SampleInfo& sample, const std::string* class_name) {
  fmt::print("{}\t{}\t{}\t{}\t", sample.id, sample.label, class_name != nullptr ? Printable(*class_name) : "",
             Printable(sample.path));
  if (sample.absent.empty()) {
    fmt::print("{}\t{}\t{}\t{}\n", sample.format, sample.size.width, sample.size.height, sample.bytes);
  } else {
    fmt::print("{}\n", Printable(sample.absent));
  }
}

void RunLs(const LsArguments& arguments) {
  const std::vector<std::string> classes = Pack(arguments.pack).classes();
  const std::vector<SampleInfo> samples = ListSamples(arguments.pack);
  if (arguments.json) {
    fmt::print("[");
  } else if (isatty(STDOUT_FILENO) != 0) {
    fmt::print("id\tlabel\tclass\tpath\t{}\n", arguments.left_out ? "cause" : "format\twidth\theight\tbytes");
  }
  const char* separator = "";
  for (const SampleInfo& sample : samples) {
    if (sample.absent.empty() == arguments.left_out) continue;
    const std::string* class_name = sample.label < 0 ? nullptr : &classes.at(sample.label);
    if (arguments.json) {
      // One at a time: a million of them in one document would take gigabytes.
      fmt::print("{}\n{}", std::exchange(separator, ","),
                 SampleJson(sample, class_name).dump(-1, ' ', /*ensure_ascii=*/true));
    } else {
      PrintSampleRow(sample, class_name);
    }
  }
  if (arguments.json) fmt::print("\n]\n");
}

}  // namespace

void AddLsCommand(CLI::App& app) {
  const auto arguments = std::make_shared<LsArguments>();
  CLI::App* command = app.add_subcommand("ls", "List the samples by id, one a line");
  command->footer("The tab-separated columns are id, label, class, path, format, width, height and bytes.");
  command->add_option("PACK", arguments->pack, "The pack")->required()->type_name("");
  command->add_flag("--left-out", arguments->left_out, "List the rejected and lost files instead, each with its cause");
  command->add_flag("--json", arguments->json, "Print JSON");
  command->callback([arguments] { RunLs(*arguments); });
}

}  // namespace seekless::tools
