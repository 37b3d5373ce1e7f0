#include "converter/source/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <system_error>
#include <tuple>

#include "converter/source/limits.h"
#include "converter/source/names.h"
#include "format/hash.h"
#include "system/file.h"
#include "system/machine.h"
#include "system/thread_pool.h"

namespace seekless::converter {
namespace {

// The kernel is asked for this much ahead, so that the disk always has a queue, and a network its requests in flight.
constexpr size_t kFilesAhead = 64;
constexpr uint64_t kBytesAhead = 8 << 20;
constexpr int kCoresPerReader = 8;
constexpr int kMostReaders = 8;

// So many failures in a row mean that the disk or the folder has gone, and not that the files are bad.
constexpr size_t kMostLossesInARow = 32;

struct ReadResult {
  FileContents contents;
  int error = 0;  // the errno value behind the problem
};

ReadResult ReadFailure(int code) {
  return {{.problem = "cannot read the file: " + std::generic_category().message(code)}, code};
}

ReadResult ReadEntry(const FolderEntry& entry, const system::Descriptor& file) {
  if (file.error() != 0) return ReadFailure(file.error());
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return ReadFailure(errno);
  if (!S_ISREG(status.st_mode)) return {{.problem = "it is not a regular file"}};
  if (status.st_size > format::kMaxFileBytes) return {{.problem = kFileTooLarge}};
  constexpr const char* kChanged = "the file changed while the source was being read";
  const bool was_examined = entry.file.kind == FileKind::kImage || entry.may_be_field;
  if (was_examined && system::ModifiedNanoseconds(status) != entry.modified_ns) return {{.problem = kChanged}};
  std::vector<uint8_t> bytes(status.st_size);
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(file.get(), bytes.data() + done, bytes.size() - done);
    if (count == 0) return {{.problem = kChanged}};
    if (count < 0 && errno != EINTR) return ReadFailure(errno);
    done += std::max<ssize_t>(count, 0);
  }
  return {{.bytes = std::move(bytes)}};
}

// Hands files to a visitor, but holds back those that seem lost until a later one shows that the source is still there.
class Deliverer {
 public:
  Deliverer(const std::filesystem::path& root, const Visitor& visitor) : root_(root), visitor_(visitor) {}

  void Deliver(const FolderEntry& entry, ReadResult result) {
    if (system::IsFaultOfMachine(result.error)) system::ThrowIoError("read", root_ / entry.file.path, result.error);
    if (result.error == EIO || (result.error == ENOENT && entry.file.bytes > 0)) {
      lost_.emplace_back(&entry.file, std::move(result.contents));
      if (lost_.size() < kMostLossesInARow) return;
      system::ThrowIoError(fmt::format("read {} files in a row, up to", lost_.size()), root_ / entry.file.path,
                           result.error);
    }
    DeliverLost();
    visitor_.take(entry.file, std::move(result.contents));
  }

  void DeliverLost() {
    for (auto& [file, contents] : std::exchange(lost_, {})) visitor_.take(*file, std::move(contents));
  }

 private:
  const std::filesystem::path& root_;
  const Visitor& visitor_;
  std::vector<std::pair<const SourceFile*, FileContents>> lost_;
};

}  // namespace

FolderSource::FolderSource(const std::filesystem::path& root, uint32_t number, const ListingProgress& progress,
                           const std::vector<std::string>& field_endings)
    : root_(root), folder_(root.c_str()) {
  if (folder_.error() != 0) system::ThrowIoError("read", root, folder_.error());
  entries_ = WalkFolder(root, folder_, progress, field_endings);
  // A file browser may drop junk into the folder at any time. That must change no key, and no stamp.
  const auto matters = [](const FolderEntry& entry) {
    return entry.may_be_field || (entry.file.kind != FileKind::kJunk && entry.file.kind != FileKind::kOther);
  };
  std::sort(entries_.begin(), entries_.end(), [&](const FolderEntry& a, const FolderEntry& b) {
    if (matters(a) != matters(b)) return matters(a);
    return std::tie(a.file.path, a.file.kind) < std::tie(b.file.path, b.file.kind);
  });
  format::Digester stamp;
  uint64_t ordinal = 0;
  traits_.most_images = 0;
  for (FolderEntry& entry : entries_) {
    entry.file.key = {number, ordinal++};
    if (!matters(entry)) continue;
    std::vector<uint8_t> line;
    format::Put<uint64_t>(line, entry.file.bytes);
    format::Put<int64_t>(line, entry.modified_ns);
    format::Put<uint64_t>(line, entry.file.path.size());
    format::PutBytes(line, format::AsBytes(entry.file.path));
    stamp.Update(line);
    if (entry.file.kind != FileKind::kImage) continue;
    traits_.bytes += entry.file.bytes;
    ++traits_.most_images;
  }
  traits_.change_stamp = stamp.Finish().Hex();
  std::sort(entries_.begin(), entries_.end(), [](const FolderEntry& a, const FolderEntry& b) {
    return std::tie(a.device, a.disk_offset, a.inode, a.file.key) <
           std::tie(b.device, b.disk_offset, b.inode, b.file.key);
  });
  ReadClassNumbers();
}

void FolderSource::ReadClassNumbers() {
  for (FolderEntry& entry : entries_) {
    SourceFile& file = entry.file;
    if (file.kind != FileKind::kClassNumber || file.bytes == 0 || file.bytes > kMaxClassNumberBytes) continue;
    const ReadResult result = ReadEntry(entry, system::Descriptor(file.path.c_str(), folder_.get()));
    if (result.error == EIO || system::IsFaultOfMachine(result.error))
      system::ThrowIoError("read", root_ / file.path, result.error);
    file.text = format::AsText(result.contents.bytes);
  }
}

void FolderSource::Scan(const Visitor& visitor) {
  struct Ahead {
    const FolderEntry* entry;
    system::Descriptor file;
    ReadResult result;
  };
  std::deque<Ahead> ahead;  // a result belongs to its task until that is collected
  uint64_t bytes_ahead = 0;
  Deliverer deliverer(root_, visitor);
  // This thread asks for the files, in the disk's order. The pool only copies them out of the cache.
  const int threads = std::min(1 + system::UsableCores() / kCoresPerReader, kMostReaders);
  system::ThreadPool pool({"seekless-source", threads, "threads"});
  pool.GrowTo(threads);
  const auto deliver_oldest = [&] {
    pool.CollectOldest();
    const FolderEntry& entry = *ahead.front().entry;
    ReadResult result = std::move(ahead.front().result);
    ahead.pop_front();
    bytes_ahead -= entry.file.bytes;
    deliverer.Deliver(entry, std::move(result));
  };
  for (const FolderEntry& entry : entries_) {
    if (!visitor.wants(entry.file)) continue;
    system::Descriptor file(entry.file.path.c_str(), folder_.get());
    if (entry.file.bytes > 0)
      posix_fadvise(file.get(), 0, std::min(entry.file.bytes, kBytesAhead), POSIX_FADV_WILLNEED);
    Ahead& next = ahead.emplace_back(Ahead{&entry, std::move(file)});
    pool.Submit(1, [&next](size_t, int) { next.result = ReadEntry(*next.entry, next.file); });
    bytes_ahead += entry.file.bytes;
    while (ahead.size() >= kFilesAhead || bytes_ahead > kBytesAhead) deliver_oldest();
  }
  while (!ahead.empty()) deliver_oldest();
  deliverer.DeliverLost();
}

std::vector<std::string> FolderSource::ArchivesInPlaceOfImages() const {
  std::vector<std::string> archives;
  for (const FolderEntry& entry : entries_) {
    if (entry.file.kind == FileKind::kImage) return {};
    if (entry.file.kind == FileKind::kOther && ArchiveStem(entry.file.path)) archives.push_back(entry.file.path);
  }
  std::sort(archives.begin(), archives.end());
  return archives;
}

}  // namespace seekless::converter
