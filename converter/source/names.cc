#include "converter/source/names.h"

#include <algorithm>
#include <array>

namespace seekless::converter {
namespace {

constexpr std::array kImageExtensions = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp",
                                         ".tif", ".tiff", ".ppm", ".pgm",  ".pbm", ".pnm",  ".gif"};
constexpr std::array kArchiveExtensions = {".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst", ".zip"};
constexpr std::array kJunkFolders = {"__macosx",   "__pycache__",  "@eadir",
                                     "lost+found", "$recycle.bin", "system volume information"};
constexpr std::array kJunkFiles = {".ds_store", "thumbs.db", "desktop.ini"};

bool IsAmong(std::string_view word, const auto& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

}  // namespace

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view ParentFolder(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view TopFolder(std::string_view path) {
  const size_t slash = path.find('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!folder.empty() && !name.empty()) path += '/';
  return path.append(name);
}

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string ExtensionOf(std::string_view path) {
  const std::string_view name = BaseName(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : LowerCase(name.substr(dot));
}

bool HasImageExtension(std::string_view path) { return IsAmong(ExtensionOf(path), kImageExtensions); }

std::optional<std::string_view> ArchiveStem(std::string_view path) {
  const std::string name = LowerCase(BaseName(path));
  for (const std::string_view extension : kArchiveExtensions) {
    // A stem of dots alone would lead out of its folder.
    if (name.ends_with(extension) && name.find_first_not_of('.') < name.size() - extension.size()) {
      return path.substr(0, path.size() - extension.size());
    }
  }
  return {};
}

bool IsJunkFolder(std::string_view path) {
  for (; !path.empty(); path = ParentFolder(path)) {
    const std::string_view name = BaseName(path);
    if (name.starts_with('.') || IsAmong(LowerCase(name), kJunkFolders)) return true;
  }
  return false;
}

FileKind ClassifyFile(std::string_view path) {
  const std::string_view name = BaseName(path);
  if (name.starts_with("._") || IsAmong(LowerCase(name), kJunkFiles) || IsJunkFolder(ParentFolder(path))) {
    return FileKind::kJunk;
  }
  if (HasImageExtension(name)) return FileKind::kImage;
  return ExtensionOf(name) == ".cls" ? FileKind::kClassNumber : FileKind::kOther;
}

}  // namespace seekless::converter
