#include "system/disk.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <set>

#include "seekless/error.h"
#include "seekless/internal/random.h"
#include "system/aligned_buffer.h"

namespace seekless::system {
namespace {

// Btrfs, ZFS, overlayfs, bcachefs and tmpfs are local without naming a block device.
constexpr uint32_t kLocalWithoutDevice[] = {0x9123683e, 0x2fc12fc1, 0x794c7630, 0xca451a4e, 0x01021994};
constexpr uint32_t kInMemory[] = {0x01021994};  // tmpfs
// GFS2, OCFS2, Lustre and GPFS are shared, though they may have a device number.
constexpr uint32_t kSharedWithDevice[] = {0x01161970, 0x7461636f, 0x0bd00bd0, 0x47504653};

bool IsOneOf(std::span<const uint32_t> types, int descriptor) {
  struct statfs status {};
  return fstatfs(descriptor, &status) == 0 &&
         std::find(types.begin(), types.end(), static_cast<uint32_t>(status.f_type)) != types.end();
}

// How long this thread has waited for a core. On a busy machine, that would make an SSD look slow.
std::chrono::nanoseconds TimeWithoutCore() {
  int64_t running = 0;
  int64_t waiting = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  return std::chrono::nanoseconds(waiting);
}

Path TopFolder(const Path& path) {
  std::error_code error;
  Path point = std::filesystem::canonical(path, error);
  struct stat own {};
  if (error || stat(point.c_str(), &own) != 0) return path;
  for (Path folder = point; folder.has_relative_path();) {
    folder = folder.parent_path();
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0 || status.st_dev != own.st_dev) break;
    if (access(folder.c_str(), R_OK) == 0) point = folder;
  }
  return point;
}

}  // namespace

Path WholeDisk(const Path& device) {
  std::error_code error;
  if (std::filesystem::exists(device / "partition", error)) return WholeDisk(device.parent_path());
  std::set<Path> below;
  for (const auto& entry : std::filesystem::directory_iterator(device / "slaves", error)) {
    const Path part = std::filesystem::canonical(entry, error);
    if (!error) below.insert(WholeDisk(part));
  }
  return below.size() == 1 ? *below.begin() : device;
}

Disk DiskOf(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return {};
  const std::string number = fmt::format("{}:{}", major(status.st_dev), minor(status.st_dev));
  std::error_code error;
  const Path block_device = std::filesystem::canonical("/sys/dev/block/" + number, error);
  const bool local =
      major(status.st_dev) != 0 ? !IsOneOf(kSharedWithDevice, descriptor) : IsOneOf(kLocalWithoutDevice, descriptor);
  if (IsOneOf(kInMemory, descriptor)) return {number, local, /*rotational=*/false};
  if (error) return {number, local};

  const Path folder = WholeDisk(block_device);
  Disk disk{.name = folder, .local = local, .folder = folder};
  if (bool rotational = false; std::ifstream(folder / "queue/rotational") >> rotational) disk.rotational = rotational;
  return disk;
}

bool RandomReadsAreSlow(const ReadableFile& file) {
  using Clock = std::chrono::steady_clock;
  const AlignedBuffer page(kAlignment);
  internal::Random random({static_cast<uint64_t>(Clock::now().time_since_epoch().count())});
  int slow = 0;
  for (int fast = 0; slow < 2 && fast < 2;) {
    const uint64_t offset = AlignDown(random.Below(file.Size()));
    const std::chrono::nanoseconds without_core = TimeWithoutCore();
    const Clock::time_point start = Clock::now();
    file.ReadAt(offset, page.span());
    const Clock::duration elapsed = Clock::now() - start;
    ++(elapsed - (TimeWithoutCore() - without_core) > kSeekThreshold ? slow : fast);
  }
  return slow == 2;
}

bool Seeks(const Disk& disk, const ReadableFile& file) {
  if (!disk.local || !disk.rotational.value_or(true)) return false;
  try {
    if (file.cache().IsBypassed()) return RandomReadsAreSlow(file);
  } catch (const IoError&) {
    // The read that needs this sector will report it.
  }
  return disk.rotational.value_or(false);
}

std::vector<Path> MeetingPoints(const Disk& disk, const Path& file) {
  if (disk.folder.empty()) return {TopFolder(file)};
  return {disk.folder, TopFolder(file)};
}

}  // namespace seekless::system
