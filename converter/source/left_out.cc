#include "converter/source/left_out.h"

#include <optional>
#include <unordered_map>

#include "converter/source/names.h"

namespace seekless::converter {
namespace {

// Extracting keeps the last file of a name. That loses nothing only where the earlier ones have the same bytes.
void AddOverwrittenImages(Source& source, std::span<const SourceFile> files, const Grouping& grouping,
                          std::map<size_t, std::string>& causes) {
  const auto is_superseded = [&](size_t i) { return grouping.members[i].role == Member::Role::kSuperseded; };
  std::unordered_map<std::string_view, FileKey> last_of_name;
  std::map<FileKey, std::optional<format::Original>> contents;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].kind != FileKind::kImage || !(is_superseded(i) || last_of_name.contains(files[i].path))) continue;
    last_of_name[files[i].path] = files[i].key;
    contents[files[i].key];
  }
  if (contents.empty()) return;
  source.Scan({.wants = [&](const SourceFile& file) { return contents.contains(file.key); },
               .take =
                   [&](const SourceFile& file, const FileContents& read) {
                     if (read.problem.empty()) contents[file.key] = read.SourceFile();
                   }});
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].kind != FileKind::kImage || !is_superseded(i)) continue;
    if (contents.at(files[i].key) == contents.at(last_of_name.at(files[i].path))) continue;
    causes[i] =
        "the archive has a later file of this name, with other bytes. To keep both, give tars that were joined as "
        "sources of their own, or extract with tar -i --backup=numbered and rename them";
  }
}

}  // namespace

std::map<size_t, std::string> FindLeftOutImages(Source& source, std::span<const SourceFile> files,
                                                std::span<const FilePatterns::Use> uses, const Grouping& grouping,
                                                const FilePatterns& patterns) {
  std::map<size_t, std::string> causes;
  for (size_t i = 0; i < files.size(); ++i) {
    const SourceFile& file = files[i];
    const bool is_hidden = file.kind == FileKind::kJunk && IsHiddenImage(file.path);
    const bool is_unread = file.kind == FileKind::kOther && IsUnreadImageExtension(ExtensionOf(file.path));
    // A further member of a WebDataset sample, such as a depth map, would be no sample in any format.
    const bool is_member =
        grouping.members[i].role == Member::Role::kIgnored && KeyOf(file.path) != WithoutExtension(file.path);
    if (!(is_hidden || is_unread) || is_member || uses[i] != FilePatterns::Use::kAsUsual) continue;
    if (patterns.images && !patterns.images->Match(file.path)) continue;
    causes[i] = is_hidden ? "it is in a hidden folder. To pack it, take the dot from the start of the folder's name"
                          : "Seekless does not read its format. Convert it to JPEG or PNG";
  }
  AddOverwrittenImages(source, files, grouping, causes);
  return causes;
}

}  // namespace seekless::converter
