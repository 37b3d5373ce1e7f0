// Patterns that say which files of a source are samples, and which belong to a sample's fields.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/source/source.h"

namespace seekless::converter {

// A path with one *, which stands for any text, folders included. It matches however accents are composed. It
// may end in .*, which stands for any extension.
class Pattern {
 public:
  // Throws UsageError.
  explicit Pattern(std::string_view text);

  // What the * stands for, if the path fits.
  std::optional<std::string> Match(std::string_view path) const;
  std::string Fill(std::string_view star) const { return before_ + std::string(star) + after_; }
  std::string text() const { return Fill("*") + (has_any_extension_ ? ".*" : ""); }
  bool has_any_extension() const { return has_any_extension_; }
  // The same pattern, with .* in place of its extension.
  Pattern WithAnyExtension() const;
  const std::string& before() const { return before_; }
  const std::string& after() const { return after_; }

 private:
  std::string before_;
  std::string after_;
  bool has_any_extension_ = false;
};

struct FilePatterns {
  enum class Use { kAsUsual, kFieldFile, kUnselected };

  std::optional<Pattern> images;
  std::vector<Pattern> files;  // one for each field that comes from files, in the order of the fields

  // An image that fits both `images` and a field's pattern goes to the one that spells out more of its path.
  Use UseOf(const SourceFile& file) const;
  // What the * stands for in the paths of this image's fields.
  std::string StarOf(std::string_view image_path) const;
  // Whether a pattern starts with this folder, which is then no wrapper to be dropped.
  bool StartsWithFolder(std::string_view folder) const;
  // Those of `files`, for OpenSources.
  std::vector<std::string> Endings() const;
};

}  // namespace seekless::converter
