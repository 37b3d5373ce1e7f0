#include "system/page_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>
#include <vector>

#include "seekless/internal/random.h"
#include "system/disk.h"

namespace seekless::system {
namespace {

// `begin` is a multiple of the page size.
bool MincoreSaysResident(int fd, uint64_t begin, uint64_t bytes, uint64_t page_bytes) {
  void* map = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, fd, static_cast<off_t>(begin));
  if (map == MAP_FAILED) return false;
  std::vector<unsigned char> pages((bytes + page_bytes - 1) / page_bytes);
  const bool known = mincore(map, bytes, pages.data()) == 0;
  munmap(map, bytes);
  return known && std::all_of(pages.begin(), pages.end(), [](unsigned char page) { return page & 1; });
}

// Grows whenever this thread reads from a disk, or sleeps, as it does for a file server.
int64_t DiskReadsAndSleeps() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock + usage.ru_nvcsw;
}

// A miss loads the page, even with RWF_NOWAIT, and from a fast disk in time for the call to succeed.
bool ReadsWithoutWaiting(int fd, uint64_t offset) {
  char byte = 0;
  const iovec target{&byte, 1};
  const int64_t before = DiskReadsAndSleeps();
  ssize_t got = preadv2(fd, &target, 1, static_cast<off_t>(offset), RWF_NOWAIT);
  // overlayfs, tmpfs and FUSE refuse the flag.
  if (got < 0 && errno != EAGAIN) got = pread(fd, &byte, 1, static_cast<off_t>(offset));
  return got == 1 && DiskReadsAndSleeps() == before;
}

// Whether this thread has read from a disk since it last asked.
bool HasUsedDisk() {
  thread_local long blocks_before = 0;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return std::exchange(blocks_before, usage.ru_inblock) != usage.ru_inblock;
}

void Advise(int fd, uint64_t offset, uint64_t bytes, int advice) {
  posix_fadvise(fd, static_cast<off_t>(offset), static_cast<off_t>(bytes), advice);
}

}  // namespace

bool PageCache::IsBypassed() const {
  const int flags = fcntl(descriptor_, F_GETFL);
  return flags >= 0 && (flags & O_DIRECT) != 0;
}

bool PageCache::IsLocal() const { return DiskOf(descriptor_).local; }

Residency PageCache::ResidencyOf(uint64_t begin, uint64_t end) const {
  const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const uint64_t first_page = begin / page_bytes * page_bytes;
  if (!MincoreSaysResident(descriptor_, first_page, end - first_page, page_bytes)) return Residency::kNotWhole;
  // To a process that may not write the file, mincore claims every page, even one far beyond the end.
  constexpr uint64_t kBeyondAnyShard = uint64_t{1} << 45;
  if (!MincoreSaysResident(descriptor_, kBeyondAnyShard, page_bytes, page_bytes)) return Residency::kWhole;

  // Try one page of each part. It is a random one, because the page that an earlier try missed is cached by now.
  constexpr uint64_t kParts = 4;
  const uint64_t part_bytes = std::max<uint64_t>((end - begin) / kParts, 1);
  internal::Random random({static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count())});
  for (uint64_t part = begin; part + part_bytes <= end; part += part_bytes) {
    if (!ReadsWithoutWaiting(descriptor_, part + random.Below(part_bytes))) return Residency::kNotWholeAndSought;
  }
  return Residency::kWhole;
}

bool PageCache::WasMiss(std::chrono::nanoseconds elapsed) const { return elapsed >= kSeekThreshold && HasUsedDisk(); }

void PageCache::Prefetch(uint64_t begin, uint64_t end) const {
  constexpr uint64_t kStepBytes = 128 << 10;  // the kernel cuts longer advice down to the disk's read-ahead
  for (; begin < end; begin += kStepBytes) {
    Advise(descriptor_, begin, std::min(kStepBytes, end - begin), POSIX_FADV_WILLNEED);
  }
}

void PageCache::StopReadAhead() const { Advise(descriptor_, 0, 0, POSIX_FADV_RANDOM); }

void PageCache::Drop(uint64_t offset, uint64_t bytes) const {
  if (bytes > 0) Advise(descriptor_, offset, bytes, POSIX_FADV_DONTNEED);  // 0 would mean "to the end"
}

void PageCache::StartWriteBack(uint64_t offset, uint64_t bytes) const {
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes), SYNC_FILE_RANGE_WRITE);
}

int PageCache::WriteBack(uint64_t offset, uint64_t bytes) const {
  constexpr unsigned kWriteAndWait = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  if (sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes), kWriteAndWait) == 0) return 0;
  return errno == EIO || errno == ENOSPC || errno == EDQUOT ? errno : 0;
}

}  // namespace seekless::system
