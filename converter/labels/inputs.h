// The files behind --classes and --labels.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "converter/labels/devkit.h"
#include "converter/labels/label_table.h"
#include "format/hash.h"
#include "seekless/convert.h"
#include "system/file.h"

namespace seekless::converter {

struct LabelInputs {
  std::optional<std::vector<std::string>> classes;
  std::optional<LabelTable> table;  // at most one of these two
  std::optional<Devkit> devkit;
  std::string classes_name;  // printable, for messages
  std::string labels_name;
  bool has_fields = false;
  bool images_are_selected = false;
  bool accepts_layout = false;
  std::vector<std::string> earlier_classes;  // of the pack that is appended to
  std::string label_numbers;
  std::vector<Field> model_fields;  // of the pack that gives the classes, whose tags and names the new one follows

  bool gives_classes() const { return devkit || (table && table->has_classes); }

  // Of what the files say, however they were saved.
  format::Digest ClassesDigest() const;
  format::Digest LabelsDigest() const;
};

// Either path may be empty, and may lead into an archive. Throws Error, naming the file.
LabelInputs ReadLabelInputs(system::FileSystem& fs, const ConvertOptions& options,
                            std::vector<std::string> field_columns);

// The file may be a pipe, as in --classes <(ls train), or lie in an archive. Throws Error for one over 2 GiB.
std::string ReadTextFile(const std::filesystem::path& path);

// Runs `body`, and puts `name` in front of the message of an Error that has only a line and a cause.
template <typename Body>
auto NamingLabelFile(const std::string& name, const Body& body) {
  try {
    return body();
  } catch (const IoError&) {
    throw;
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

}  // namespace seekless::converter
