#include "system/local_volume.h"

#include <map>

#include "system/disk_queue.h"
#include "system/kept_files.h"

namespace seekless::system {
namespace {

// Its head serves one reader at a time, whichever process that is in.
class HardDisk final : public Medium {
 public:
  HardDisk(const std::string& name, const std::vector<Path>& meeting_points)
      : Medium({}, name), queue_(meeting_points) {}

  ReadingStyle style() const override {
    return proved_solid_ ? ReadingStyle() : ReadingStyle{1, kGapBytesInOneSeek, true};
  }

  void TakeTurn(const std::atomic<bool>& cancelled, const std::function<uint64_t()>& read) override {
    const std::unique_ptr<DiskQueue, void (*)(DiskQueue*)> leaving(&queue_, [](DiskQueue* queue) { queue->Leave(); });
    queue_.Enter(cancelled);
    const auto start = std::chrono::steady_clock::now();
    const auto bytes = static_cast<double>(read());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    // An SSD that others kept busy may have passed for a hard disk.
    if (bytes > kLeastBytesToJudge && bytes > elapsed.count() * kBeyondHardDiskBytesPerSecond) proved_solid_ = true;
  }

 private:
  static constexpr uint64_t kGapBytesInOneSeek = 1 << 20;
  static constexpr double kLeastBytesToJudge = 16 << 20;
  static constexpr double kBeyondHardDiskBytesPerSecond = 700e6;  // more than SATA carries, even from a drive's cache

  DiskQueue queue_;
  std::atomic<bool> proved_solid_ = false;
};

class LocalClient final : public VolumeClient {
 public:
  LocalClient(FileSystem& fs, const Path& folder) : folder_(folder), files_(fs, folder) {}

  Medium& MediumOf(std::string_view name) override {
    const std::shared_ptr<const File> file = files_.Get(name, Caching::kBypass);
    const Disk disk = file->disk();
    std::unique_ptr<Medium>& medium = media_[disk.name];
    if (!medium) {
      medium = Seeks(disk, *file) ? std::make_unique<HardDisk>(disk.name, MeetingPoints(disk, folder_ / name))
                                  : std::make_unique<Medium>(ReadingStyle(), disk.name);
    }
    return *medium;
  }

  std::shared_ptr<const ReadableFile> Get(std::string_view name, Caching caching) override {
    return files_.Get(name, caching);
  }
  void Forget(std::string_view name, Caching caching) override { files_.Forget(name, caching); }
  void ForgetAll() override { files_.ForgetAll(); }

 private:
  const Path& folder_;
  KeptFiles files_;
  std::map<std::string, std::unique_ptr<Medium>> media_;  // by the disk's name
};

}  // namespace

std::unique_ptr<VolumeClient> LocalVolume::Connect() const { return std::make_unique<LocalClient>(fs_, folder_); }

EntryKind LocalVolume::KindOf(std::string_view name) const {
  const Path path = name.empty() ? folder_ : folder_ / name;
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (exists(status)) return is_directory(status) ? EntryKind::kFolder : EntryKind::kFile;
  return is_symlink(path, ignored) ? EntryKind::kBrokenLink : EntryKind::kAbsent;
}

std::optional<uint64_t> LocalVolume::SizeOf(std::string_view name) const {
  std::error_code error;
  const uint64_t bytes = std::filesystem::file_size(folder_ / name, error);
  return error ? std::nullopt : std::optional(bytes);
}

}  // namespace seekless::system
