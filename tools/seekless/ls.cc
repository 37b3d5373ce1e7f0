#include "seekless/ls.h"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <memory>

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

void PrintSamplesJson(const std::vector<SampleInfo>& samples, const std::vector<std::string>& classes) {
  std::vector<std::string> class_texts = {"null"};  // by label + 1
  for (const std::string& name : classes) class_texts.push_back(EncodeJsonText(name));
  PrintJsonRows(samples.size(), [&](size_t i) {
    const SampleInfo& sample = samples[i];
    const std::string start = fmt::format(R"({{"id":{},"label":{},"class":{},"path":{})", sample.id, sample.label,
                                          class_texts.at(sample.label + 1), EncodeJsonText(sample.path));
    if (!sample.absent.empty()) return fmt::format(R"({},"cause":{}}})", start, EncodeJsonText(sample.absent));
    return fmt::format(
        R"({},"format":"{}","width":{},"height":{},"bytes":{},"fast_path":{},"reencoded":{},"shard":"{}"}})", start,
        sample.format, sample.size.width, sample.size.height, sample.bytes, sample.fast_path, sample.reencoded,
        sample.shard);
  });
  fmt::print("\n");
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
  std::vector<SampleInfo> samples = ListSamples(arguments.pack);
  std::erase_if(samples, [&](const SampleInfo& sample) { return sample.absent.empty() == arguments.left_out; });
  if (arguments.json) return PrintSamplesJson(samples, classes);
  if (isatty(STDOUT_FILENO) != 0) {
    fmt::print("id\tlabel\tclass\tpath\t{}\n", arguments.left_out ? "cause" : "format\twidth\theight\tbytes");
  }
  for (const SampleInfo& sample : samples)
    PrintSampleRow(sample, sample.label < 0 ? nullptr : &classes.at(sample.label));
}

}  // namespace

void AddLsCommand(CLI::App& app) {
  const auto arguments = std::make_shared<LsArguments>();
  CLI::App* command = app.add_subcommand("ls", "List the samples by id, one a line");
  command->footer("The tab-separated columns are id, label, class, path, format, width, height and bytes.");
  command->add_option("PACK", arguments->pack, "The pack's folder or URL")->required()->type_name("");
  command->add_flag("--left-out", arguments->left_out,
                    "List the files that packing left out or a repair gave up, each with its cause");
  command->add_flag("--json", arguments->json, "Print JSON");
  command->callback([arguments] { RunLs(*arguments); });
}

}  // namespace seekless::tools
