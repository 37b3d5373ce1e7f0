#include "converter/source/names.h"

#include <algorithm>
#include <array>

#include "converter/plain_text.h"
#include "image/codecs/codecs.h"

namespace seekless::converter {
namespace {

constexpr std::array kUnreadImageExtensions = {".apng",  ".arw", ".avif", ".cr2",  ".cr3", ".dcm",  ".dds",  ".dib",
                                               ".dicom", ".dng", ".exr",  ".fits", ".hdr", ".heic", ".heif", ".ico",
                                               ".j2c",   ".j2k", ".jif",  ".jp2",  ".jpc", ".jpf",  ".jpx",  ".jxl",
                                               ".jxr",   ".mpo", ".nef",  ".nii",  ".orf", ".pam",  ".pcx",  ".pfm",
                                               ".psd",   ".qoi", ".raf",  ".rw2",  ".sgi", ".svg",  ".svs",  ".tga"};
constexpr std::array kUnreadContainerExtensions = {".7z",       ".arrow",     ".beton", ".h5",  ".hdf5",
                                                   ".mdb",      ".mds",       ".rar",   ".rec", ".tfrec",
                                                   ".tfrecord", ".tfrecords", ".z01",   ".001"};
constexpr std::array kClassNumberExtensions = {".cls", ".cls2", ".class"};
constexpr std::array kArchiveExtensions = {".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst", ".zip"};
constexpr std::array kToolFolders = {"__macosx",
                                     "__pycache__",
                                     "@eadir",
                                     "lost+found",
                                     "$recycle.bin",
                                     "system volume information",
                                     ".@__thumb",
                                     ".appledouble",
                                     ".cache",
                                     ".dvc",
                                     ".fseventsd",
                                     ".git",
                                     ".hg",
                                     ".idea",
                                     ".ipynb_checkpoints",
                                     ".snapshot",
                                     ".snapshots",
                                     ".spotlight-v100",
                                     ".svn",
                                     ".temporaryitems",
                                     ".thumbnails",
                                     ".trash",
                                     ".trashes",
                                     ".venv",
                                     ".vscode",
                                     ".zfs"};
constexpr std::array kJunkFiles = {".ds_store", "thumbs.db", "desktop.ini"};

bool IsAmong(std::string_view word, const auto& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool IsJunkName(std::string_view name) { return name.starts_with("._") || IsAmong(LowerCase(name), kJunkFiles); }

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

std::string CleanPath(std::string_view rest) {
  std::string clean;
  while (!rest.empty()) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    if (!part.empty() && part != "." && part != "..") clean.append(clean.empty() ? "" : "/").append(part);
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
  }
  return clean;
}

std::string MarkedPath(std::string_view path, std::string_view mark) {
  return std::string(path).insert(WithoutExtension(path).size(), mark);
}

std::optional<std::string_view> PathBelow(std::string_view folder, std::string_view path) {
  while (!folder.empty()) {
    const std::string_view wanted = folder.substr(0, folder.find('/'));
    const std::string_view found = path.substr(0, path.find('/'));
    if (wanted != found && Composed(wanted) != Composed(found)) return {};
    folder.remove_prefix(std::min(folder.size(), wanted.size() + 1));
    path.remove_prefix(std::min(path.size(), found.size() + 1));
  }
  return path;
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

std::string ExtensionOf(Codec codec) {
  const std::string_view extensions = image::FormatOf(codec).extensions;
  return std::string(extensions.substr(0, extensions.find(' ')));
}

std::string_view WithoutExtension(std::string_view path) {
  return path.substr(0, path.size() - ExtensionOf(path).size());
}

bool HasImageExtension(std::string_view path) { return image::IsImageExtension(ExtensionOf(path)); }
bool IsUnreadImageExtension(std::string_view extension) { return IsAmong(extension, kUnreadImageExtensions); }
bool IsUnreadContainerExtension(std::string_view extension) { return IsAmong(extension, kUnreadContainerExtensions); }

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

bool IsToolFolder(std::string_view path) {
  for (; !path.empty(); path = ParentFolder(path)) {
    const std::string name = LowerCase(BaseName(path));
    if (IsAmong(name, kToolFolders) || name.starts_with(".trash-")) return true;
  }
  return false;
}

bool IsJunkFolder(std::string_view path) {
  return path.starts_with('.') || path.find("/.") != std::string_view::npos || IsToolFolder(path);
}

bool IsHiddenImage(std::string_view path) {
  const std::string_view folder = ParentFolder(path);
  return (HasImageExtension(path) || IsUnreadImageExtension(ExtensionOf(path))) && !IsJunkName(BaseName(path)) &&
         IsJunkFolder(folder) && !IsToolFolder(folder);
}

FileKind ClassifyFile(std::string_view path) {
  const std::string_view name = BaseName(path);
  if (IsJunkName(name) || IsJunkFolder(ParentFolder(path))) return FileKind::kJunk;
  if (HasImageExtension(name)) return FileKind::kImage;
  return IsAmong(ExtensionOf(name), kClassNumberExtensions) ? FileKind::kClassNumber : FileKind::kOther;
}

}  // namespace seekless::converter
