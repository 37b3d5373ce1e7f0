#include "reader/io/shard_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <vector>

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

}  // namespace

std::shared_ptr<const format::File> ShardFiles::Get(uint32_t shard, bool through_cache) {
  const std::pair key(shard, through_cache);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = open_.find(key); found != open_.end()) {
      found->second.last_use = ++uses_;
      return found->second.file;
    }
  }
  std::shared_ptr<const format::File> file =
      index_.fs().Open(index_.ShardPath(shard), through_cache ? format::Access::kRead : format::Access::kReadUncached);
  // The kernel's own read-ahead would run on past the end of each run.
  if (through_cache) posix_fadvise(file->descriptor(), 0, 0, POSIX_FADV_RANDOM);
  std::shared_ptr<const format::File> evicted;  // closed once the lock is released
  const std::lock_guard lock(mutex_);
  if (open_.size() >= kMaxOpen) {
    const auto oldest = std::min_element(
        open_.begin(), open_.end(), [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; });
    evicted = std::move(oldest->second.file);
    open_.erase(oldest);
  }
  return open_.try_emplace(key, Entry{file, ++uses_}).first->second.file;
}

void ShardFiles::Forget(uint32_t shard, bool through_cache) {
  const std::lock_guard lock(mutex_);
  open_.erase({shard, through_cache});
}

bool IsResident(const format::File& file, uint64_t begin, uint64_t end) {
  const int fd = file.descriptor();
  const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const uint64_t first_page = begin / page_bytes * page_bytes;
  if (!MincoreSaysResident(fd, first_page, end - first_page, page_bytes)) return false;
  // To a process that may not write the file, mincore claims every page, even one far beyond the end.
  constexpr uint64_t kBeyondAnyShard = uint64_t{1} << 45;
  if (!MincoreSaysResident(fd, kBeyondAnyShard, page_bytes, page_bytes)) return true;
  char byte = 0;
  const iovec target{&byte, 1};
  return preadv2(fd, &target, 1, static_cast<off_t>((begin + end) / 2), RWF_NOWAIT) == 1;
}

}  // namespace seekless::reader
