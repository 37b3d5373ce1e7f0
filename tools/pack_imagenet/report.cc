#include "pack_imagenet/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/abridged.h"
#include "common/fields.h"
#include "common/json_output.h"
#include "common/units.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

constexpr size_t kExtensionsShown = 5;

// An expression that gives this path in Python, and is safe on a terminal.
std::string PythonPath(std::string_view path) {
  std::string escaped;
  for (const char c : Printable(path)) escaped += c == '"' ? "\\\"" : std::string(1, c);
  if (escaped.find("\\x") == std::string::npos) return fmt::format("\"{}\"", escaped);
  std::string bytes;
  for (const char c : escaped) bytes += (c & 0x80) != 0 ? fmt::format("\\x{:02x}", c & 0xff) : std::string(1, c);
  return fmt::format("b\"{}\".decode(errors=\"surrogateescape\")", bytes);
}

// "3 files of other types (.txt 2, .xml 1)"
std::string DescribeOtherFiles(const ConvertResult& result) {
  std::vector<std::pair<std::string, uint64_t>> types(result.other_files.begin(), result.other_files.end());
  std::stable_sort(types.begin(), types.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  uint64_t total = 0;
  std::string list;
  for (size_t i = 0; i < types.size(); ++i) {
    total += types[i].second;
    if (i >= kExtensionsShown) continue;
    list +=
        fmt::format("{}{} {}", i > 0 ? ", " : "", types[i].first.empty() ? "no extension" : Printable(types[i].first),
                    FormatCount(types[i].second));
  }
  return fmt::format("{} of {} ({}{})", FormatCount(total, "file"), total == 1 ? "another type" : "other types", list,
                     types.size() > kExtensionsShown ? ", ..." : "");
}

// Says nothing of a share or a gain that is within the estimate's error.
void PrintDecodingEstimate(const DecodingEstimate& estimate) {
  const auto matters = [&](double seconds) { return seconds > estimate.seconds / 8; };
  if (!matters(estimate.slow_seconds)) return;
  fmt::print("  About {:.0f}% of the decoding time will go to {} off the fast path\n",
             100 * estimate.slow_seconds / estimate.seconds, FormatCount(estimate.slow_samples, "image"));
  const auto suggest = [&](std::string_view option, double saved, std::string_view files) {
    if (!matters(saved)) return;
    fmt::print("  With {}, decoding would be up to {:.1f} times as fast. It takes {}\n", option,
               estimate.seconds / (estimate.seconds - saved), files);
  };
  suggest("--rewrite-jpegs", estimate.saved_by_rewriting, "progressive JPEGs, and keeps their pixels");
  suggest("--tile", estimate.saved_by_tiling, "PNG, BMP, TIFF and PNM files");
}

// A pack with fields is read by the Loader, which delivers them without any further code.
void PrintHowToTrain(const std::string& pack, const std::vector<Field>& fields) {
  fmt::print("\nTo train on it with PyTorch:\n");
  if (fields.empty()) {
    fmt::print("  from seekless.torch import DataLoader, ImageFolder\n");
    fmt::print("  dataset = ImageFolder({}, transform)\n", PythonPath(pack));
    return;
  }
  std::string target;
  for (const Field& field : fields) target += fmt::format("{}\"{}\"", target.empty() ? "" : ", ", field.name);
  fmt::print("  from seekless.torch import Loader\n");
  fmt::print("  loader = Loader({}, 16, transform, shuffle=True, target={})\n", PythonPath(pack),
             fields.size() == 1 ? target : "[" + target + "]");
}

}  // namespace

std::vector<std::string> LeftOutLines(const std::vector<RejectedFile>& files) {
  const auto cause_of = [&](size_t i) -> std::string_view { return files[i].cause; };
  const auto line_of = [&](size_t i) {
    return fmt::format("left out {}: {}", Printable(files[i].path), Printable(files[i].cause));
  };
  return AbridgedLines(files.size(), cause_of, line_of, "`seekless ls --left-out` lists them all.");
}

void PrintTextReport(const Report& report) {
  const ConvertResult& result = report.result;
  const std::string pack = Printable(report.pack);
  const std::string contents =
      fmt::format("{} {}", FormatCount(result.samples, "image"),
                  result.labelled ? "of " + FormatCount(result.class_count, "class") : "without labels (all -1)");
  if (report.is_append) {
    fmt::print("Appended {} to {} in {}. It has {}\n", FormatCount(result.appended, "image"), pack,
               FormatDuration(report.seconds), contents);
  } else {
    fmt::print("Packed {} into {} in {}\n", contents, pack, FormatDuration(report.seconds));
  }
  if (result.passed_over > 0)
    fmt::print("  Passed over {} that it had already\n", FormatCount(result.passed_over, "file"));
  fmt::print("  {} in {}; {} on the fast path", FormatBytes(result.bytes), FormatCount(result.shards, "shard"),
             FormatCount(result.fast_path, "image"));
  fmt::print("{}\n", result.reencoded > 0 ? "; " + FormatCount(result.reencoded) + " re-encoded" : "");
  PrintDecodingEstimate(result.decoding);
  if (!result.label_column.empty()) {
    fmt::print("  Took the images from column \"{}\", and their classes from column \"{}\"\n",
               Printable(result.image_column), Printable(result.label_column));
  } else if (!result.image_column.empty()) {
    fmt::print("  Took the images from column \"{}\", and no classes\n", Printable(result.image_column));
  }
  for (const Field& field : result.fields) fmt::print("  Field {}\n", DescribeField(field));
  if (!result.rejected.empty()) {
    fmt::print("  Left out {}: `seekless ls --left-out` has the list\n", FormatCount(result.rejected.size(), "file"));
  }
  if (result.labels_without_image > 0) {
    fmt::print("  Found no image for {}\n", FormatCount(result.labels_without_image, "label"));
  }
  if (result.junk_files > 0) fmt::print("  Ignored {}\n", FormatCount(result.junk_files, "junk file"));
  if (!result.other_files.empty()) fmt::print("  Ignored {}\n", DescribeOtherFiles(result));

  if (result.unfinished_parts > 0) {
    fmt::print("This part is done, with {} to go. The last one to finish commits the pack.\n",
               FormatCount(result.unfinished_parts, "part"));
    return;
  }
  PrintHowToTrain(report.pack, result.fields);
}

void PrintJsonReport(const Report& report) {
  const ConvertResult& result = report.result;
  Json other_files = Json::array();
  for (const auto& [extension, count] : result.other_files) {
    other_files.push_back({{"extension", JsonText(extension)}, {"count", count}});
  }
  BeginJsonObject({{"path", JsonText(report.pack)},
                   {"fingerprint", result.fingerprint.empty() ? Json() : Json(result.fingerprint)},
                   {"unfinished_parts", result.unfinished_parts},
                   {"resumed", result.resumed},
                   {"samples", result.samples},
                   {"appended", result.appended},
                   {"passed_over", result.passed_over},
                   {"fast_path", result.fast_path},
                   {"reencoded", result.reencoded},
                   {"class_count", result.class_count},
                   {"labelled", result.labelled},
                   {"image_column", result.image_column.empty() ? Json() : JsonText(result.image_column)},
                   {"label_column", result.label_column.empty() ? Json() : JsonText(result.label_column)},
                   {"fields", FieldsToJson(result.fields)},
                   {"shards", result.shards},
                   {"bytes", result.bytes},
                   {"labels_without_image", result.labels_without_image},
                   {"junk_files", result.junk_files},
                   {"other_files", other_files},
                   {"notes", report.notices},
                   {"seconds", report.seconds}},
                  "left_out");
  PrintJsonRows(result.rejected.size(), [&](size_t i) {
    const RejectedFile& file = result.rejected[i];
    return fmt::format(R"(    {{"id": {}, "path": {}, "cause": {}}})", file.id, EncodeJsonText(file.path),
                       EncodeJsonText(file.cause));
  });
  fmt::print("\n}}\n");
}

}  // namespace seekless::tools
