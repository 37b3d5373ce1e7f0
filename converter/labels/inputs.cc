#include "converter/labels/inputs.h"

#include <array>
#include <cstdio>
#include <memory>

#include "converter/labels/class_list.h"
#include "converter/labels/table_file.h"
#include "converter/plain_text.h"
#include "converter/source/archive.h"
#include "converter/source/archive_reader.h"
#include "converter/source/names.h"
#include "format/manifest.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"
#include "system/local_store.h"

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

std::vector<std::string> ReadClasses(system::FileSystem& fs, const stdfs::path& path, const std::string& name) {
  if (!IsFolder(path)) return NamingLabelFile(name, [&] { return ParseClassList(ReadTextFile(path)); });
  std::vector<std::string> classes = format::ReadManifest(system::LocalStore(fs, path)).description.classes;
  if (classes.empty())
    throw Error(name + " is a pack without classes, so " + internal::Option("classes") + " cannot take them from it");
  return classes;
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
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (bytes.size() > kMaxLabelFileBytes) break;  // which DecodeText reports
  }
  if (std::ferror(file.get()) != 0) system::ThrowIoError("read", path, errno);
  return bytes;
}

format::Digest LabelInputs::ClassesDigest() const {
  format::Digester digester;
  if (!classes) return digester.Finish();
  for (const std::string& name : *classes) AddToDigest(digester, name);
  return digester.Finish();
}

format::Digest LabelInputs::LabelsDigest() const {
  format::Digester digester;
  if (table) {
    AddToDigest(digester, table->is_caffe_list ? "list" : "table");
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
  LabelInputs inputs{.classes_name = Printable(classes.native()), .labels_name = Printable(labels.native())};
  inputs.has_fields = !options.fields.empty() || !options.coco.empty();
  inputs.images_are_selected = !options.images.empty();
  if (is_devkit && !field_columns.empty())
    throw UsageError("a field that names a column needs a table as " + internal::Option("labels"));
  if (!classes.empty()) inputs.classes = ReadClasses(fs, classes, inputs.classes_name);
  if (!options.class_names.empty()) {
    if (inputs.classes) throw UsageError("give classes or class_names, but not both");
    inputs.classes = options.class_names;
    inputs.classes_name = "the given list";
  }
  if (is_devkit) {
    const std::unique_ptr<Source> devkit = OpenFiles(labels, 0);
    inputs.devkit = NamingLabelFile(inputs.labels_name, [&] { return ReadDevkit(*devkit); });
  } else if (!labels.empty()) {
    const WantedColumns wanted{columns, std::move(field_columns), true, inputs.has_fields};
    inputs.table = NamingLabelFile(inputs.labels_name, [&] { return ParseLabelTable(ReadTextFile(labels), wanted); });
  }
  return inputs;
}

}  // namespace seekless::converter
