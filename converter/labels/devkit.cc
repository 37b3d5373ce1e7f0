#include "converter/labels/devkit.h"

#include <fmt/core.h>
#include <matio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <optional>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/bytes.h"
#include "seekless/error.h"
#include "system/file.h"

namespace seekless::converter {
namespace {

constexpr uint64_t kMaxDevkitFileBytes = 16 << 20;
constexpr size_t kMaxSynsets = 1 << 20;
constexpr std::string_view kMetaName = "meta.mat";
constexpr std::string_view kGroundTruthSuffix = "validation_ground_truth.txt";

[[noreturn]] void FailInMeta() {
  throw Error("its meta.mat is damaged, or holds no synsets with ILSVRC2012_ID and WNID");
}

bool HoldsData(const matvar_t* variable) {
  return variable != nullptr && variable->data != nullptr && variable->isComplex == 0 && variable->data_size > 0 &&
         variable->nbytes >= static_cast<size_t>(variable->data_size);
}

template <typename T>
double FirstElement(const matvar_t& variable) {
  if (variable.nbytes < sizeof(T)) FailInMeta();
  return static_cast<double>(*static_cast<const T*>(variable.data));
}

std::optional<double> NumberIn(const matvar_t* variable) {
  if (!HoldsData(variable)) return {};
  switch (variable->class_type) {
    case MAT_C_DOUBLE:
      return FirstElement<double>(*variable);
    case MAT_C_SINGLE:
      return FirstElement<float>(*variable);
    case MAT_C_INT8:
    case MAT_C_UINT8:
      return FirstElement<uint8_t>(*variable);
    case MAT_C_INT16:
    case MAT_C_UINT16:
      return FirstElement<uint16_t>(*variable);
    case MAT_C_INT32:
    case MAT_C_UINT32:
      return FirstElement<uint32_t>(*variable);
    case MAT_C_INT64:
    case MAT_C_UINT64:
      return FirstElement<uint64_t>(*variable);
    default:
      return {};
  }
}

// A WordNet id is ASCII, which MATLAB stores in one, two or four bytes a character.
std::string AsciiIn(const matvar_t* variable) {
  if (!HoldsData(variable) || variable->class_type != MAT_C_CHAR) FailInMeta();
  std::string text(static_cast<const char*>(variable->data), variable->nbytes);
  std::erase(text, '\0');
  return std::string(Trim(text));
}

// The WordNet ids of the synsets without children, which are the classes, by their numbers in the devkit.
std::map<double, std::string> ReadLeafSynsets(const std::vector<uint8_t>& meta) {
  // libmatio reads named files only.
  const std::unique_ptr<FILE, int (*)(FILE*)> copy(fdopen(memfd_create("meta.mat", MFD_CLOEXEC), "wb"), std::fclose);
  if (!copy || std::fwrite(meta.data(), 1, meta.size(), copy.get()) != meta.size() || std::fflush(copy.get()) != 0) {
    system::ThrowIoError("copy", kMetaName, errno);
  }
  const std::string path = fmt::format("/proc/self/fd/{}", fileno(copy.get()));
  const std::unique_ptr<mat_t, int (*)(mat_t*)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY), Mat_Close);
  const std::unique_ptr<matvar_t, void (*)(matvar_t*)> synsets(file ? Mat_VarRead(file.get(), "synsets") : nullptr,
                                                               Mat_VarFree);
  if (!synsets || synsets->class_type != MAT_C_STRUCT || synsets->rank != 2 || synsets->data == nullptr) FailInMeta();
  const size_t count = synsets->dims[0] * synsets->dims[1];
  if (count > kMaxSynsets) FailInMeta();
  std::map<double, std::string> leaves;
  for (size_t i = 0; i < count; ++i) {
    const auto field = [&](const char* name) { return Mat_VarGetStructFieldByName(synsets.get(), name, i); };
    const std::optional<double> number = NumberIn(field("ILSVRC2012_ID"));
    if (!number || !(*number >= 1)) FailInMeta();
    if (NumberIn(field("num_children")).value_or(0) == 0) leaves[*number] = AsciiIn(field("WNID"));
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
  if (std::adjacent_find(devkit.classes.begin(), devkit.classes.end()) != devkit.classes.end()) FailInMeta();

  const std::string text = DecodeText(format::AsText(found[false]));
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
    if (image.problem.empty()) names.push_back(AsUtf8(image.path));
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
      if (number) names[*number - 1] = AsUtf8(image.path);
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
