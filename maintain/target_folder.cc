#include "maintain/target_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <string>
#include <utility>
#include <vector>

#include "system/file.h"

namespace seekless::maintain {
namespace {

using system::Descriptor;

void CheckRelativePath(std::string_view path) {
  const std::string framed = fmt::format("/{}/", path);
  for (const std::string_view unsafe : {std::string_view("//"), {"/./"}, {"/../"}, {"\0", 1}}) {
    if (framed.find(unsafe) != std::string::npos) throw RefusedPathError("its path is not a plain relative one");
  }
  if (path.size() >= PATH_MAX) throw RefusedPathError("its path is too long");
}

bool HoldsExactly(int file, format::Bytes bytes) {
  std::vector<uint8_t> held(bytes.size() + 1);
  return read(file, held.data(), held.size()) == std::ssize(bytes) &&
         std::equal(bytes.begin(), bytes.end(), held.begin());
}

Descriptor CreateRoot(const Path& path) {
  system::RefuseMistakenTarget(path);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) system::ThrowIoError("create the folder", path, error.value());
  Descriptor root(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (root.error() != 0) system::ThrowIoError("open", path, root.error());
  return root;
}

}  // namespace

TargetFolder::TargetFolder(std::filesystem::path path) : path_(std::move(path)), root_(CreateRoot(path_)) {}

void TargetFolder::CreateFolder(std::string_view path) const {
  CheckRelativePath(path);
  OpenFolder(path);
}

bool TargetFolder::WriteNew(std::string_view path, format::Bytes bytes) const {
  CheckRelativePath(path);
  const size_t name_at = path.rfind('/') + 1;
  const Descriptor folder = OpenFolder(path.substr(0, name_at));
  const std::string name(path.substr(name_at));

  if (struct stat status{}; fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
    const int flags = O_RDONLY | O_NOFOLLOW;
    if (S_ISREG(status.st_mode) &&
        HoldsExactly(Descriptor(system::OpenUnlessFifo(folder.get(), name.c_str(), flags)).get(), bytes)) {
      return false;
    }
    Fail(path, EEXIST);
  }

  // A file that gets its name only once it is whole leaves nothing behind after an interruption.
  if (const Descriptor file(openat(folder.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)); file.get() >= 0) {
    Fill(file, path, bytes);
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file.get());
    if (linkat(AT_FDCWD, unnamed.c_str(), folder.get(), name.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  }
  // Not every file system can do that.
  const Descriptor file(openat(folder.get(), name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
  if (file.error() != 0) Fail(path, file.error());
  try {
    Fill(file, path, bytes);
  } catch (const Error&) {
    unlinkat(folder.get(), name.c_str(), 0);
    throw;
  }
  return true;
}

Descriptor TargetFolder::OpenFolder(std::string_view path) const {
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  Descriptor folder(openat(root_.get(), ".", kFlags));
  for (size_t begin = 0; begin < path.size();) {
    const size_t end = std::min(path.find('/', begin), path.size());
    const std::string name(path.substr(begin, end - begin));
    if (mkdirat(folder.get(), name.c_str(), 0777) != 0 && errno != EEXIST) Fail(path, errno);
    folder = Descriptor(openat(folder.get(), name.c_str(), kFlags));
    if (folder.error() != 0) Fail(path, folder.error());
    begin = end + 1;
  }
  return folder;
}

void TargetFolder::Fill(const Descriptor& file, std::string_view path, format::Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) Fail(path, written < 0 ? errno : ENOSPC);
    bytes = bytes.subspan(written);
  }
}

void TargetFolder::Fail(std::string_view path, int code) const {
  if (code == EEXIST) throw RefusedPathError("something else is at its path already");
  if (code == ENOTDIR || code == ELOOP) throw RefusedPathError("a file or a link stands where its path has a folder");
  if (code == ENAMETOOLONG || code == EINVAL || code == EILSEQ) {
    throw RefusedPathError("the file system does not allow its name");
  }
  system::ThrowIoError("write", path_ / path, code);
}

}  // namespace seekless::maintain
