#include "reader/io/page_cache.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <vector>

#include "seekless/internal/random.h"

namespace seekless::reader {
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

}  // namespace

Residency ResidencyOf(const system::File& file, uint64_t begin, uint64_t end) {
  const int fd = file.descriptor();
  const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const uint64_t first_page = begin / page_bytes * page_bytes;
  if (!MincoreSaysResident(fd, first_page, end - first_page, page_bytes)) return Residency::kNotWhole;
  // To a process that may not write the file, mincore claims every page, even one far beyond the end.
  constexpr uint64_t kBeyondAnyShard = uint64_t{1} << 45;
  if (!MincoreSaysResident(fd, kBeyondAnyShard, page_bytes, page_bytes)) return Residency::kWhole;

  // One page from each part, at random, or the page that an earlier miss loaded would pass for the whole.
  constexpr uint64_t kParts = 4;
  const uint64_t part_bytes = std::max<uint64_t>((end - begin) / kParts, 1);
  internal::Random random({static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count())});
  for (uint64_t part = begin; part + part_bytes <= end; part += part_bytes) {
    if (!ReadsWithoutWaiting(fd, part + random.Below(part_bytes))) return Residency::kNotWholeAndSought;
  }
  return Residency::kWhole;
}

}  // namespace seekless::reader
