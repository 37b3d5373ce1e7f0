#include "system/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "seekless/error.h"
#include "seekless/text.h"
#include "system/descriptor.h"

namespace seekless::system {
namespace {

class PosixFile final : public File {
 public:
  PosixFile(const Path& path, int flags)
      : path_(path), fd_(OpenUnlessFifo(AT_FDCWD, path.c_str(), flags)), cache_(fd_) {
    if (fd_ < 0) ThrowIoError("open", path_, errno);
  }
  PosixFile(const PosixFile&) = delete;
  ~PosixFile() override { close(fd_); }

  void RequireRegular() {
    const mode_t mode = Status().st_mode;
    if (!S_ISREG(mode)) ThrowIoError("open", path_, S_ISDIR(mode) ? EISDIR : EINVAL);
    fcntl(fd_, F_SETFL, 0);
  }

  // Some file systems refuse O_DIRECT here, and some only at the first read.
  void BypassCache() {
    uncached_ = true;
    if (fcntl(fd_, F_SETFL, O_DIRECT) != 0) ReadBuffered();
  }

  size_t ReadAt(uint64_t offset, std::span<uint8_t> out) const override {
    bool direct = uncached_ && cache_.IsBypassed();
    size_t done = 0;
    while (done < out.size()) {
      const ssize_t n = pread(fd_, out.data() + done, out.size() - done, static_cast<off_t>(offset + done));
      if (n < 0 && errno == EINTR) continue;
      if (n < 0 && direct && (errno == EINVAL || errno == EOPNOTSUPP)) {
        direct = false;
        ReadBuffered();
        continue;
      }
      if (n < 0) ThrowIoError("read", path_, errno);
      done += n;
      // A direct read that stops off the alignment has met the end, and could not go on from there.
      if (n == 0 || (direct && done % kAlignment != 0)) break;
    }
    if (uncached_ && !direct) cache_.Drop(offset, done);
    return done;
  }

  uint64_t Size() const override { return Status().st_size; }

  void WriteAt(uint64_t offset, std::span<const uint8_t> bytes) override {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t n = pwrite(fd_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
      if (n < 0 && errno == EINTR) continue;
      if (n <= 0) ThrowIoError("write", path_, n < 0 ? errno : ENOSPC);
      done += n;
    }
  }

  void Truncate(uint64_t bytes) override {
    if (ftruncate(fd_, static_cast<off_t>(bytes)) != 0) ThrowIoError("resize", path_, errno);
  }

  void Preallocate(uint64_t bytes) override {
    // A request that cannot be met would first take all the space there is, from other programs too.
    if (struct statvfs space{};
        fstatvfs(fd_, &space) == 0 && space.f_blocks > 0 && bytes > space.f_bfree * space.f_frsize) {
      ThrowIoError("reserve space for", path_, ENOSPC);
    }
    if (fallocate(fd_, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes)) == 0) return;
    if (errno == ENOSPC || errno == EDQUOT) ThrowIoError("reserve space for", path_, errno);
  }

  void Sync() override {
    // EINVAL: some network file systems cannot sync a folder.
    if (fsync(fd_) != 0 && errno != EINVAL) ThrowIoError("sync", path_, errno);
  }

  const PageCache& cache() const override { return cache_; }
  ByteLocks locks() const override { return ByteLocks(fd_); }
  Disk disk() const override { return DiskOf(fd_); }
  // A new descriptor is the lowest that is free.
  bool DescriptorsWereScarce() const override { return static_cast<size_t>(fd_) >= DescriptorLimit() / 4 * 3; }

 private:
  void ReadBuffered() const {
    fcntl(fd_, F_SETFL, 0);
    posix_fadvise(fd_, 0, 0, POSIX_FADV_SEQUENTIAL);
  }

  struct stat Status() const {
    struct stat status {};
    if (fstat(fd_, &status) != 0) ThrowIoError("examine", path_, errno);
    return status;
  }

  Path path_;
  int fd_;
  PageCache cache_;
  bool uncached_ = false;
};

class PosixFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const Path& path, Access access) override {
    const int flags = access == Access::kCreate   ? O_RDWR | O_CREAT | O_TRUNC
                      : access == Access::kUpdate ? O_RDWR | O_CREAT
                                                  : O_RDONLY;
    auto file = std::make_unique<PosixFile>(path, flags);
    file->RequireRegular();
    if (access == Access::kReadUncached) file->BypassCache();
    return file;
  }

  void Rename(const Path& from, const Path& to) override {
    if (rename(from.c_str(), to.c_str()) != 0) ThrowIoError("rename", from, errno);
  }

  void Remove(const Path& path) override {
    if (remove(path.c_str()) != 0 && errno != ENOENT) ThrowIoError("remove", path, errno);
  }

  void CreateDirectory(const Path& path) override {
    if (mkdir(path.c_str(), 0777) == 0) return;
    const int code = errno;
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) ThrowIoError("create", path, code);
  }

  bool TakesParallelIo(const Path& folder) const override {
    const Descriptor descriptor(folder.c_str());
    if (descriptor.error() != 0) return false;
    const Disk disk = DiskOf(descriptor.get());
    return disk.local && disk.rotational == false;
  }

  void SyncDirectory(const Path& path) override { PosixFile(path.empty() ? "." : path, O_RDONLY | O_DIRECTORY).Sync(); }
};

}  // namespace

FileSystem& FileSystem::Default() {
  // Never destroyed: a reading thread that is stuck in the kernel may outlive main.
  static auto* const fs = new PosixFileSystem;
  return *fs;
}

int OpenUnlessFifo(int folder, const char* path, int flags) {
  const int descriptor = openat(folder, path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
  if (descriptor >= 0 || errno != EWOULDBLOCK) return descriptor;
  // Only a regular file can be under a lease.
  return TEMP_FAILURE_RETRY(openat(folder, path, flags | O_CLOEXEC, 0666));
}

void RefuseUrl(const Path& path) {
  // One slash is enough, since Python's pathlib turns s3://bucket into s3:/bucket.
  const std::string& text = path.native();
  const size_t end = text.find(":/");
  if (end == std::string::npos || end == 0 || text.find('/') < end) return;
  // The rest may hold a key, so it is not shown.
  throw UsageError(
      fmt::format("{}://... is a URL, and those are only for reading a finished pack. Work in a local folder, and "
                  "upload or download it with rclone copy or aws s3 sync",
                  Printable(text.substr(0, end))));
}

void RefuseMistakenTarget(const Path& path) {
  RefuseUrl(path);
  std::error_code ignored;
  if (path.native().starts_with("~/") && !std::filesystem::exists("~", ignored)) {
    throw UsageError(Printable(path.native()) + " would make a folder called ~. Write out the home folder's path");
  }
}

size_t DescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

std::vector<uint8_t> ReadExactly(const ReadableFile& file, uint64_t offset, uint64_t bytes) {
  const uint64_t size = file.Size();
  if (offset <= size && bytes <= size - offset) {
    std::vector<uint8_t> out(bytes);
    if (file.ReadAt(offset, out) == bytes) return out;
  }
  throw CorruptDataError(fmt::format("the file is cut short: it ends at byte {}", size));
}

void ReplaceFile(FileSystem& fs, const Path& path, std::span<const uint8_t> bytes) {
  const Path temporary = path.native() + ".tmp";
  fs.Remove(temporary);  // a link left there must not be written through
  {
    const auto file = fs.Open(temporary, Access::kCreate);
    file->WriteAt(0, bytes);
    file->Sync();
  }
  fs.Rename(temporary, path);
  fs.SyncDirectory(path.parent_path());
}

std::vector<std::string> ListNames(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) ThrowIoError("list", folder, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

bool IsMediaError(const IoError& error) {
  // The last three are how file systems and devices report a failed checksum.
  const int code = error.code();
  return code == EIO || code == ENODATA || code == EBADMSG || code == EUCLEAN || code == EILSEQ;
}

void ThrowIoError(std::string_view action, const Path& path, int code) {
  throw IoError(
      fmt::format("cannot {} {}: {}", action, Printable(path.native()), std::generic_category().message(code)), code);
}

}  // namespace seekless::system
