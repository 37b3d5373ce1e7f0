#include "converter/source/file_patterns.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/plain_text.h"
#include "converter/source/names.h"

namespace seekless::converter {

Pattern::Pattern(std::string_view text) {
  std::string path = Composed(text.starts_with("./") ? text.substr(2) : text);
  has_any_extension_ = path.ends_with(".*") && path.find('*') + 1 < path.size();
  if (has_any_extension_) path.resize(path.size() - 2);
  if (std::count(path.begin(), path.end(), '*') != 1) {
    throw UsageError(
        fmt::format("the pattern {} needs exactly one *, which stands for folders too. Put quotes around "
                    "it, or the shell replaces it",
                    Quoted(text)));
  }
  if (path.starts_with('/') || path.starts_with("../")) {
    throw UsageError(fmt::format("the pattern {} must be a path within the source", Quoted(text)));
  }
  before_ = path.substr(0, path.find('*'));
  after_ = path.substr(before_.size() + 1);
}

std::optional<std::string> Pattern::Match(std::string_view path) const {
  const std::string composed = Composed(has_any_extension_ ? WithoutExtension(path) : path);
  const size_t spelled = before_.size() + after_.size();
  if (composed.size() < spelled || !composed.starts_with(before_) || !composed.ends_with(after_)) return {};
  return composed.substr(before_.size(), composed.size() - spelled);
}

Pattern Pattern::WithAnyExtension() const {
  Pattern pattern = *this;
  if (!has_any_extension_) pattern.after_ = WithoutExtension(after_);
  pattern.has_any_extension_ = true;
  return pattern;
}

FilePatterns::Use FilePatterns::UseOf(const SourceFile& file) const {
  const bool is_image = file.kind == FileKind::kImage;
  if (!is_image && file.kind != FileKind::kOther && file.kind != FileKind::kClassNumber) return Use::kAsUsual;
  const auto spelled = [](const Pattern& pattern) { return pattern.before().size() + pattern.after().size(); };
  const bool is_chosen = is_image && images && images->Match(file.path);
  for (const Pattern& pattern : files) {
    if ((!is_chosen || spelled(pattern) >= spelled(*images)) && pattern.Match(file.path)) return Use::kFieldFile;
  }
  return is_image && images && !is_chosen ? Use::kUnselected : Use::kAsUsual;
}

std::string FilePatterns::StarOf(std::string_view image_path) const {
  std::optional<std::string> star = images ? images->Match(image_path) : std::nullopt;
  return star ? std::move(*star) : Composed(WithoutExtension(image_path));
}

bool FilePatterns::StartsWithFolder(std::string_view folder) const {
  const auto starts_so = [&](const Pattern& pattern) { return TopFolder(pattern.before()) == Composed(folder); };
  return (images && starts_so(*images)) || std::any_of(files.begin(), files.end(), starts_so);
}

std::vector<std::string> FilePatterns::Endings() const {
  std::vector<std::string> endings;
  endings.reserve(files.size());
  for (const Pattern& pattern : files) endings.push_back(pattern.after());
  return endings;
}

}  // namespace seekless::converter
