#include "converter/labels/devkit.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "converter/encoding.h"
#include "converter/labels/mat_file.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/bytes.h"
#include "seekless/error.h"

namespace seekless::converter {
namespace {

constexpr uint64_t kMaxDevkitFileBytes = 16 << 20;
constexpr std::string_view kMetaName = "meta.mat";
constexpr std::string_view kGroundTruthSuffix = "validation_ground_truth.txt";

[[noreturn]] void FailInMeta(std::string_view cause) {
  throw Error(fmt::format("its meta.mat is damaged, or is not ImageNet's: {}. Download the devkit again", cause));
}

// The WordNet ids of the synsets without children, which are the classes, by their numbers in the devkit.
std::map<double, std::string> ReadLeafSynsets(const std::vector<uint8_t>& meta) {
  constexpr std::string_view kFields[] = {"ILSVRC2012_ID", "WNID", "num_children"};
  std::vector<std::vector<MatValue>> synsets;
  try {
    synsets = ReadMatStructs(meta, "synsets", kFields);
  } catch (const CorruptDataError& error) {
    FailInMeta(error.what());
  }
  std::map<double, std::string> leaves;
  for (const std::vector<MatValue>& synset : synsets) {
    const double number = synset[0].number.value_or(0);
    const std::optional<std::string>& wnid = synset[1].text;
    if (!(number >= 1)) FailInMeta("a synset has no ILSVRC2012_ID");
    if (synset[2].number.value_or(0) != 0) continue;
    if (!wnid) FailInMeta("a synset has no WNID");
    leaves[number] = Trim(*wnid);
  }
  return leaves;
}

// The 7 of ILSVRC2012_val_00000007.JPEG.
std::optional<int64_t> OfficialNumber(std::string_view path) {
  const std::string_view stem = BaseName(path).substr(0, BaseName(path).rfind('.'));
  constexpr std::string_view kPrefix = "ILSVRC2012_val_";
  return stem.starts_with(kPrefix) ? ParseWholeNumber(stem.substr(kPrefix.size())) : std::nullopt;
}

void SortByFileName(std::vector<std::string>& paths) {
  std::stable_sort(paths.begin(), paths.end(), [](const auto& a, const auto& b) { return BaseName(a) < BaseName(b); });
  const auto without_digits = [](std::string_view path) {
    std::string rest(BaseName(path));
    std::erase_if(rest, [](char c) { return c >= '0' && c <= '9'; });
    return rest;
  };
  // Equal names have no order, and 10.jpg sorts before 2.jpg.
  const auto unclear = std::adjacent_find(paths.begin(), paths.end(), [&](const std::string& a, const std::string& b) {
    return BaseName(a) == BaseName(b) ||
           (BaseName(a).size() > BaseName(b).size() && without_digits(a) == without_digits(b));
  });
  if (unclear == paths.end()) return;
  throw Error(
      fmt::format("it labels images in the order of their names, which is unclear for {} and {}. Restore the "
                  "official names, or give the labels as a CSV file",
                  Quoted(unclear[0]), Quoted(unclear[1])));
}

}  // namespace

Devkit ReadDevkit(Source& source) {
  std::map<bool, std::vector<uint8_t>> found;  // by whether it is meta.mat
  source.Scan({.wants =
                   [](const SourceFile& file) {
                     if (file.kind == FileKind::kUnreadable) throw Error(file.text);
                     return file.kind == FileKind::kOther &&
                            (BaseName(file.path) == kMetaName || file.path.ends_with(kGroundTruthSuffix));
                   },
               .take =
                   [&](const SourceFile& file, FileContents contents) {
                     if (contents.bytes.size() > kMaxDevkitFileBytes) contents.problem = "it is over 16 MiB";
                     if (!contents.problem.empty()) throw Error(Quoted(file.path) + ": " + contents.problem);
                     found[BaseName(file.path) == kMetaName] = std::move(contents.bytes);
                   }});
  if (found.size() < 2) {
    throw Error(
        "it is neither a text file nor ImageNet's devkit, which holds meta.mat and "
        "ILSVRC2012_validation_ground_truth.txt. Save a spreadsheet as CSV");
  }
  const std::map<double, std::string> leaves = ReadLeafSynsets(found[true]);
  Devkit devkit;
  for (const auto& leaf : leaves) devkit.classes.push_back(leaf.second);
  std::sort(devkit.classes.begin(), devkit.classes.end());
  if (std::adjacent_find(devkit.classes.begin(), devkit.classes.end()) != devkit.classes.end()) {
    FailInMeta("two synsets have the same WNID");
  }

  const std::string text = DecodeLines(format::AsText(found[false]), {});
  uint32_t line_number = 0;
  for (const std::string_view line : SplitLines(text)) {
    ++line_number;
    if (Trim(line).empty()) continue;
    const auto leaf = leaves.find(static_cast<double>(ParseWholeNumber(Trim(line)).value_or(0)));
    if (leaf == leaves.end()) {
      FailAtLine(line_number, fmt::format("the ground truth's {} is no class number of meta.mat", Quoted(line)));
    }
    devkit.ground_truth.push_back(leaf->second);
  }
  return devkit;
}

LabelTable DevkitLabels(const Devkit& devkit, std::span<const ListedImage> images, const Notice& notice) {
  const auto count = static_cast<int64_t>(devkit.ground_truth.size());
  std::vector<std::string> names;
  for (const ListedImage& image : images) {
    if (image.problem.empty()) names.push_back(image.path);
  }
  // The official names give their lines, so a missing or a stray file shifts nothing. Others must be complete.
  const auto is_numbered = [](const std::string& name) { return OfficialNumber(name).has_value(); };
  const auto fits = [&](const std::string& name) {
    const int64_t number = OfficialNumber(name).value_or(1);
    return number >= 1 && number <= count;
  };
  if (std::any_of(names.begin(), names.end(), is_numbered) && std::all_of(names.begin(), names.end(), fits)) {
    names.clear();
    for (int64_t number = 1; number <= count; ++number) names.push_back(fmt::format("ILSVRC2012_val_{:08}", number));
    for (const ListedImage& image : images) {
      const std::optional<int64_t> number = image.problem.empty() ? OfficialNumber(image.path) : std::nullopt;
      if (number) names[*number - 1] = image.path;
    }
  } else if (std::ssize(names) == count) {
    SortByFileName(names);
    notice("the images lack their official names, so they get the devkit's labels in the order of their names");
  } else {
    throw Error(
        fmt::format("it labels {} validation images in the order of their names, but the source has {} images. "
                    "Only the validation split takes the devkit",
                    count, names.size()));
  }
  LabelTable table;
  for (uint32_t i = 0; i < count; ++i) table.rows.push_back({i + 1, std::move(names[i]), devkit.ground_truth[i]});
  return table;
}

}  // namespace seekless::converter
