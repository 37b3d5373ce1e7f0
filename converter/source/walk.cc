#include "converter/source/walk.h"

#include <dirent.h>
#include <fmt/core.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <system_error>

#include "converter/plain_text.h"
#include "converter/source/limits.h"
#include "converter/source/names.h"
#include "seekless/text.h"
#include "system/file.h"

namespace seekless::converter {
namespace {

using FolderIdentity = std::pair<dev_t, ino_t>;
using FolderChain = std::vector<FolderIdentity>;

FolderChain FoldersAbove(const std::filesystem::path& root) {
  FolderChain chain;
  std::error_code ignored;
  for (auto path = std::filesystem::canonical(root, ignored); path.has_relative_path();) {
    path = path.parent_path();
    struct stat status {};
    if (stat(path.c_str(), &status) == 0) chain.emplace_back(status.st_dev, status.st_ino);
  }
  return chain;
}

// Returns false where the file system has no map of extents.
bool FindDiskOffset(const system::Descriptor& file, uint64_t& offset) {
  alignas(fiemap) std::array<char, sizeof(fiemap) + sizeof(fiemap_extent)> request{};
  auto* const map = reinterpret_cast<fiemap*>(request.data());
  map->fm_length = FIEMAP_MAX_OFFSET;
  map->fm_extent_count = 1;
  if (ioctl(file.get(), FS_IOC_FIEMAP, map) != 0) return false;
  if (map->fm_mapped_extents > 0) offset = map->fm_extents[0].fe_physical;
  return true;
}

// Reads all folders and then examines all files, each by rising inode number, which follows their place on the disk.
class Walker {
 public:
  Walker(const std::filesystem::path& root, const system::Descriptor& folder, const ListingProgress& progress,
         const std::vector<std::string>& field_endings, DiskOffsets offsets)
      : root_(root), folder_(folder), progress_(progress), field_endings_(field_endings), offsets_(offsets) {}

  std::vector<FolderEntry> Run() {
    waiting_.emplace(0, Waiting{"", FoldersAbove(root_)});
    while (!waiting_.empty()) Enter(std::move(waiting_.extract(waiting_.begin()).mapped()));
    std::sort(entries_.begin(), entries_.end(), [](const auto& a, const auto& b) { return a.inode < b.inode; });
    for (FolderEntry& entry : entries_) Examine(entry);
    return std::move(entries_);
  }

 private:
  struct Waiting {
    std::string path;
    FolderChain above;
  };

  void Add(FileKind kind, std::string path, uint64_t inode = 0, std::string text = {}) {
    entries_.push_back({.file = {.kind = kind, .path = std::move(path), .text = std::move(text)}, .inode = inode});
  }

  void AddUnreadable(const std::string& path, std::string_view what, int code) {
    if (path.empty() || code == EIO || system::IsFaultOfMachine(code)) system::ThrowIoError("read", root_ / path, code);
    Add(FileKind::kUnreadable, path, 0,
        fmt::format("cannot read the {}: {}", what, std::generic_category().message(code)));
  }

  void Enter(Waiting folder) {
    const int fd = openat(folder_.get(), folder.path.empty() ? "." : folder.path.c_str(), O_DIRECTORY | O_CLOEXEC);
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(fd < 0 ? nullptr : fdopendir(fd), closedir);
    struct stat status {};
    const bool is_hidden = IsJunkFolder(folder.path);  // it is searched only for images, which are then left out
    if (!stream || fstat(fd, &status) != 0) {
      if (is_hidden) return Add(FileKind::kJunk, folder.path);
      AddUnreadable(folder.path, "folder", errno);
      return Add(FileKind::kFolder, folder.path);  // it keeps its class number
    }
    const FolderIdentity identity{status.st_dev, status.st_ino};
    if (std::count(folder.above.begin(), folder.above.end(), identity) > 0) return Add(FileKind::kJunk, folder.path);
    if (++visits_[identity] > kMaxPathsToFolder) {
      throw Error(fmt::format("links lead to {} by more than {} paths. Remove the links between the folders",
                              Printable((root_ / folder.path).native()), kMaxPathsToFolder));
    }
    folder.above.push_back(identity);
    if (!folder.path.empty()) Add(is_hidden ? FileKind::kJunk : FileKind::kFolder, folder.path);
    while (true) {
      errno = 0;
      const dirent* const child = readdir(stream.get());
      if (child == nullptr) break;
      AddChild(folder, fd, *child);
    }
    if (errno != 0) AddUnreadable(folder.path, "folder", errno);
    if (progress_) progress_(images_);
  }

  void AddChild(const Waiting& parent, int parent_fd, const dirent& child) {
    const std::string_view name = child.d_name;
    if (name == "." || name == "..") return;
    std::string path = JoinPath(parent.path, name);
    bool is_folder = child.d_type == DT_DIR;
    if (child.d_type == DT_LNK || child.d_type == DT_UNKNOWN) {
      struct stat status {};
      const int error = fstatat(parent_fd, child.d_name, &status, 0) == 0 ? 0 : errno;
      // Without an extension, a broken link may have been a whole class.
      if (error != 0 && ExtensionOf(name).empty() && !IsJunkFolder(parent.path))
        return AddUnreadable(path, "link's target", error);
      is_folder = S_ISDIR(status.st_mode);
    }
    if (!is_folder) {
      if (IsJunkFolder(parent.path) && !IsHiddenImage(path)) return;
      const FileKind kind = ClassifyFile(path);
      Add(kind, std::move(path), child.d_ino);
    } else if (IsToolFolder(name)) {
      Add(FileKind::kJunk, std::move(path));
    } else {
      waiting_.emplace(child.d_ino, Waiting{std::move(path), parent.above});
    }
  }

  // A file that cannot be examined stays in the list. Reading it will give the cause.
  void Examine(FolderEntry& entry) {
    SourceFile& file = entry.file;
    const auto ends_so = [&](const std::string& ending) { return Composed(file.path).ends_with(ending); };
    entry.may_be_field = file.kind == FileKind::kOther && std::ranges::any_of(field_endings_, ends_so);
    if (file.kind != FileKind::kImage && file.kind != FileKind::kClassNumber && !entry.may_be_field) return;
    if (file.kind == FileKind::kImage && ++images_ % kImagesPerProgress == 0 && progress_) progress_(images_);
    struct stat status {};
    if (fstatat(folder_.get(), file.path.c_str(), &status, 0) != 0 && system::IsFaultOfMachine(errno)) {
      system::ThrowIoError("read", root_ / file.path, errno);
    }
    if (!S_ISREG(status.st_mode)) return;
    file.bytes = status.st_size <= format::kMaxFileBytes ? status.st_size : 0;
    entry.modified_ns = system::ModifiedNanoseconds(status);
    entry.device = status.st_dev;
    entry.inode = status.st_ino;
    // Opening costs a round trip on a network file system, which has no map to give anyway.
    bool& has_map = has_extent_map_.try_emplace(status.st_dev, offsets_ == DiskOffsets::kFind).first->second;
    if (!has_map) return;
    const system::Descriptor opened(file.path.c_str(), folder_.get());
    if (opened.error() == 0) has_map = FindDiskOffset(opened, entry.disk_offset);
  }

  const std::filesystem::path& root_;
  const system::Descriptor& folder_;
  const ListingProgress& progress_;
  const std::vector<std::string>& field_endings_;
  const DiskOffsets offsets_;
  std::multimap<uint64_t, Waiting> waiting_;  // by inode
  std::map<FolderIdentity, uint32_t> visits_;
  std::map<dev_t, bool> has_extent_map_;
  std::vector<FolderEntry> entries_;
  uint64_t images_ = 0;
};

}  // namespace

std::vector<FolderEntry> WalkFolder(const std::filesystem::path& root, const system::Descriptor& folder,
                                    const ListingProgress& progress, const std::vector<std::string>& field_endings,
                                    DiskOffsets offsets) {
  return Walker(root, folder, progress, field_endings, offsets).Run();
}

}  // namespace seekless::converter
