#include "converter/labels/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "converter/advice.h"
#include "converter/labels/class_list.h"
#include "converter/labels/splits.h"
#include "converter/labels/table_file.h"
#include "converter/plain_text.h"
#include "converter/source/archive.h"
#include "converter/source/archive_reader.h"
#include "converter/source/names.h"
#include "format/manifest.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/local_volume.h"

namespace seekless::converter {
namespace {

namespace stdfs = std::filesystem;

std::string ReadArchiveMember(const ArchiveLocation& location) {
  ArchiveReader reader(location.path);
  while (const std::optional<ArchiveEntry> entry = reader.Next()) {
    if (entry->type != ArchiveEntry::Type::kFile || PathBelow(location.inside, entry->path) != "") continue;
    const FileContents contents = reader.Read(*entry);
    if (!contents.problem.empty()) throw Error(contents.problem);
    return std::string(format::AsText(contents.bytes));
  }
  throw Error("the archive holds no such file");
}

bool IsFolder(const stdfs::path& path) {
  std::error_code ignored;
  return stdfs::is_directory(path, ignored);
}

void ReadModelPack(system::FileSystem& fs, const stdfs::path& path, LabelInputs& inputs) {
  format::Description pack = format::ReadManifest(system::LocalVolume(fs, path)).description;
  if (pack.classes.empty() &&
      std::ranges::all_of(pack.fields, [](const Field& field) { return field.names.empty(); })) {
    throw Error(fmt::format("{} is a pack without classes or tags, so {} cannot take them from it", inputs.classes_name,
                            internal::Option("classes")));
  }
  if (!pack.classes.empty()) inputs.classes = std::move(pack.classes);
  inputs.model_fields = std::move(pack.fields);
}

void AddToDigest(format::Digester& digester, std::string_view text) {
  digester.Update(format::AsBytes(text));
  digester.Update(std::array<uint8_t, 1>{0});
}

}  // namespace

std::string ReadTextFile(const stdfs::path& path) {
  const std::optional<ArchiveLocation> enclosing = FindEnclosingArchive(path);
  if (enclosing && !enclosing->inside.empty()) return ReadArchiveMember(*enclosing);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (const int code = errno; !file) {
    system::RefuseUrl(path);
    system::ThrowIoError("read", path, code);
  }
  const auto check_size = [](uint64_t bytes) {
    if (bytes > uint64_t{2} << 30) throw Error("the file is over the limit of 2 GiB. Split it, and append the parts");
  };
  std::error_code has_no_size;  // as a pipe has none
  if (const uint64_t size = stdfs::file_size(path, has_no_size); !has_no_size) check_size(size);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) system::ThrowIoError("read", path, errno);
  return bytes;
}

format::Digest LabelInputs::ClassesDigest() const {
  format::Digester digester;
  for (const Field& field : model_fields) {
    for (const std::string& name : field.names) AddToDigest(digester, name);
  }
  if (classes) {
    for (const std::string& name : *classes) AddToDigest(digester, name);
  }
  return digester.Finish();
}

format::Digest LabelInputs::LabelsDigest() const {
  format::Digester digester;
  if (table) {
    AddToDigest(digester, label_numbers);
    AddToDigest(digester, table->matching.split);
    for (const LabelRow& row : table->rows) {
      AddToDigest(digester, row.image);
      AddToDigest(digester, row.value);
      for (size_t column = 0; column < table->cells.columns(); ++column) {
        AddToDigest(digester, table->cells.At(&row - table->rows.data(), column));
      }
    }
  }
  if (devkit) {
    for (const std::string& name : devkit->classes) AddToDigest(digester, name);
    for (const std::string& name : devkit->ground_truth) AddToDigest(digester, name);
  }
  return digester.Finish();
}

LabelInputs ReadLabelInputs(system::FileSystem& fs, const ConvertOptions& options,
                            std::vector<std::string> field_columns) {
  const stdfs::path& classes = options.classes;
  const stdfs::path& labels = options.labels;
  const ColumnNames columns{options.image_column, options.label_column};
  const bool is_devkit = IsFolder(labels) || ArchiveStem(labels.native());
  if ((labels.empty() || is_devkit) && !(columns.image.empty() && columns.label.empty())) {
    throw UsageError(fmt::format("{} and {} need a table as {}", internal::Option("image_column"),
                                 internal::Option("label_column"), internal::Option("labels")));
  }
  RequireChoice("label_numbers", options.label_numbers, {"labels", "names"});
  LabelInputs inputs{.classes_name = Printable(classes.native()), .labels_name = Printable(labels.native())};
  inputs.has_fields = !options.fields.empty() || !options.coco.empty();
  inputs.images_are_selected = !options.images.empty();
  inputs.accepts_layout = options.accept_layout;
  inputs.label_numbers = options.label_numbers;
  if (is_devkit && !field_columns.empty())
    throw UsageError("a field that names a column needs a table as " + internal::Option("labels"));
  if (IsFolder(classes)) {
    ReadModelPack(fs, classes, inputs);
  } else if (!classes.empty()) {
    inputs.classes =
        NamingLabelFile(inputs.classes_name, [&] { return ParseClassList(ReadTextFile(classes), options.encoding); });
  }
  if (!options.class_names.empty()) {
    if (!classes.empty()) throw UsageError("give classes or class_names, but not both");
    inputs.classes = options.class_names;
    inputs.classes_name = "the given list";
  }
  if (is_devkit) {
    const std::unique_ptr<Source> devkit = OpenFiles(labels, 0);
    inputs.devkit = NamingLabelFile(inputs.labels_name, [&] { return ReadDevkit(*devkit); });
  } else if (!labels.empty()) {
    const WantedColumns wanted{columns, std::move(field_columns), true, inputs.has_fields};
    LabelTable& table = inputs.table.emplace(NamingLabelFile(
        inputs.labels_name, [&] { return ParseLabelTable(ReadTextFile(labels), wanted, options.encoding); }));
    if (!options.accept_layout) table.matching.split = SplitOfSources(options.sources);
  }
  return inputs;
}

}  // namespace seekless::converter
