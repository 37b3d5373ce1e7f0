// Serves one disk image through FUSE at the pace of a 7200 rpm hard disk.
// Usage: server IMAGE MOUNTPOINT. The mount holds `disk` (the image) and `stats` (counters).
#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fuse.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <string>
#include <string_view>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr double kBytesPerSecond = 160e6;
constexpr double kRotationSeconds = 60.0 / 7200;
constexpr double kSettleSeconds = 0.001;
constexpr double kStrokeSeconds = 0.010;  // added to the settle time, across the whole image
constexpr double kTrackBytes = kBytesPerSecond * kRotationSeconds;

// One head, first come first served. An idle drive reads one track ahead.
class Head {
 public:
  // Returns the moment at which the request is complete.
  Clock::time_point Access(off_t offset, size_t size, off_t image_bytes) {
    const auto gap = static_cast<double>(offset - position_);
    double cost = static_cast<double>(size) / kBytesPerSecond;
    auto start = Clock::now();
    if (gap >= 0 && gap < kTrackBytes) {
      cost += gap / kBytesPerSecond;
      start -= ToDuration(kRotationSeconds);
    } else {
      cost += kSettleSeconds + kStrokeSeconds * std::sqrt(std::abs(gap) / image_bytes) + rotation_(random_);
      ++seeks_;
    }
    bytes_ += size;
    position_ = offset + static_cast<off_t>(size);
    return free_at_ = std::max(start, free_at_) + ToDuration(cost);
  }

  std::string Stats() const { return "seeks " + std::to_string(seeks_) + " bytes " + std::to_string(bytes_) + "\n"; }

 private:
  static Clock::duration ToDuration(double s) { return std::chrono::duration_cast<Clock::duration>(Seconds(s)); }

  off_t position_ = 0;
  Clock::time_point free_at_;
  size_t seeks_ = 0, bytes_ = 0;
  std::mt19937 random_{1};
  std::uniform_real_distribution<> rotation_{0, kRotationSeconds};
};

int image_fd;
off_t image_bytes;
Head head;

int GetAttr(const char* path, struct stat* st, fuse_file_info*) {
  const std::string_view name = path;
  if (name != "/" && name != "/disk" && name != "/stats") return -ENOENT;
  *st = {};
  st->st_nlink = 1;
  st->st_mode = name == "/" ? S_IFDIR | 0755 : S_IFREG | 0644;
  st->st_size = name == "/disk" ? image_bytes : 0;
  return 0;
}

int Open(const char*, fuse_file_info* info) {
  info->direct_io = 1;
  return 0;
}

int Read(const char* path, char* out, size_t size, off_t offset, fuse_file_info*) {
  if (std::string_view(path) == "/stats") return offset ? 0 : static_cast<int>(head.Stats().copy(out, size));
  const auto done = head.Access(offset, size, image_bytes);
  const ssize_t n = pread(image_fd, out, size, offset);
  if (n < 0) return -errno;
  std::this_thread::sleep_until(done);
  return static_cast<int>(n);
}

int Write(const char* path, const char* in, size_t size, off_t offset, fuse_file_info*) {
  if (std::string_view(path) != "/disk") return -EACCES;
  const auto done = head.Access(offset, size, image_bytes);
  const ssize_t n = pwrite(image_fd, in, size, offset);
  if (n < 0) return -errno;
  std::this_thread::sleep_until(done);
  return static_cast<int>(n);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: server IMAGE MOUNTPOINT\n", stderr);
    return 2;
  }
  image_fd = open(argv[1], O_RDWR);
  if (image_fd < 0) {
    std::perror(argv[1]);
    return 1;
  }
  image_bytes = lseek(image_fd, 0, SEEK_END);
  fuse_operations operations{};
  operations.getattr = GetAttr;
  operations.open = Open;
  operations.read = Read;
  operations.write = Write;
  char single_thread[] = "-s";
  char* fuse_args[] = {argv[0], single_thread, argv[2]};
  return fuse_main(3, fuse_args, &operations, nullptr);
}
