#include "converter/source/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <new>

#include "converter/source/limits.h"
#include "converter/source/names.h"
#include "format/file.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

// Small, since it is read at every header even where the file behind is skipped. The kernel reads ahead.
constexpr size_t kArchiveBlockBytes = 32 << 10;
// The end marker and the padding of the largest blocks that tar is run with.
constexpr int64_t kMostTarPaddingBytes = (1 << 20) + 1024;

// libarchive converts names to the locale's character set, and in the C locale loses all that are not ASCII.
class Utf8LocaleScope {
 public:
  Utf8LocaleScope() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  Utf8LocaleScope(const Utf8LocaleScope&) = delete;
  ~Utf8LocaleScope() { uselocale(previous_); }

 private:
  locale_t previous_;
};

// Drops what would lead out of the archive, as tar does when it extracts.
std::string CleanArchivePath(const char* raw) {
  std::string clean;
  for (std::string_view rest = raw != nullptr ? raw : ""; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    if (!part.empty() && part != "." && part != "..") clean.append(clean.empty() ? "" : "/").append(part);
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
  }
  return clean;
}

std::string SymlinkTarget(const std::string& link, const char* target) {
  if (target == nullptr || target[0] == '/') return "";
  const std::string resolved = (std::filesystem::path(ParentFolder(link)) / target).lexically_normal();
  return resolved.starts_with("../") ? "" : CleanArchivePath(resolved.c_str());
}

ArchiveEntry DescribeHeader(archive_entry* header) {
  ArchiveEntry entry{.path = CleanArchivePath(archive_entry_pathname(header))};
  const auto type = archive_entry_filetype(header);
  if (const char* const target = archive_entry_hardlink(header)) {
    entry.type = ArchiveEntry::Type::kLink;
    entry.target = CleanArchivePath(target);
  } else if (type == AE_IFLNK) {
    entry.type = ArchiveEntry::Type::kLink;
    entry.target = SymlinkTarget(entry.path, archive_entry_symlink(header));
  } else if (type == AE_IFDIR) {
    entry.type = ArchiveEntry::Type::kFolder;
  } else if (type == AE_IFREG) {
    entry.type = ArchiveEntry::Type::kFile;
    entry.bytes = std::max<la_int64_t>(archive_entry_size(header), 0);
  }
  return entry;
}

bool HasFormat(archive* reader, int format) { return (archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) == format; }

}  // namespace

ArchiveReader::ArchiveReader(const std::filesystem::path& path)
    : path_(path), file_(path.c_str()), archive_(nullptr, archive_read_free) {
  if (file_->error() != 0) format::ThrowIoError("read", path, file_->error());
  posix_fadvise(file_->get(), 0, 0, POSIX_FADV_SEQUENTIAL);
  Start();
}

ArchiveReader::ArchiveReader(ArchiveReader* outer) : outer_(outer), archive_(nullptr, archive_read_free) { Start(); }

ArchiveReader::~ArchiveReader() = default;

void ArchiveReader::Start() {
  archive_.reset(archive_read_new());
  archive* const reader = archive_.get();
  if (reader == nullptr) throw std::bad_alloc();
  for (const auto enable :
       {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd,
        archive_read_support_format_tar, archive_read_support_format_zip}) {
    enable(reader);
  }
  // Tars that were joined with cat would otherwise end, without a word, at the first one's end.
  archive_read_set_format_option(reader, "tar", "read_concatenated_archives", "1");
  const auto read_filtered = [](archive*, void* filter, const void** data) -> la_ssize_t {
    const std::optional<format::Bytes> block = static_cast<GzipFilter*>(filter)->Next();
    if (block) *data = block->data();
    return block ? std::ssize(*block) : -1;
  };
  // libarchive reads a plain file itself, so that it can seek in it.
  std::array<uint8_t, 2> magic{};
  if (file_) lseek(file_->get(), 0, SEEK_SET);
  const bool can_seek = file_ && !(pread(file_->get(), magic.data(), magic.size(), 0) > 0 && StartsAsGzip(magic));
  if (!can_seek) block_.resize(kArchiveBlockBytes);
  const int status = can_seek ? archive_read_open_fd(reader, file_->get(), kArchiveBlockBytes)
                              : archive_read_open(reader, &gzip_, nullptr, read_filtered, nullptr);
  damaged_ = status < ARCHIVE_WARN;
  if (damaged_) ThrowIfDiskFailed();
}

std::optional<format::Bytes> ArchiveReader::ReadBlock() {
  ssize_t count = 0;
  if (file_) {
    count = TEMP_FAILURE_RETRY(read(file_->get(), block_.data(), block_.size()));
    if (count < 0) read_error_ = errno;
  } else {
    count = archive_read_data(outer_->archive_.get(), block_.data(), block_.size());
    outer_->stuck_ |= count == ARCHIVE_FATAL;
  }
  return count < 0 ? std::nullopt : std::optional(format::Bytes(block_).first(count));
}

std::optional<ArchiveEntry> ArchiveReader::Next() {
  const Utf8LocaleScope locale;
  if (std::exchange(stuck_, false)) RestartAfterCurrentEntry();
  if (damaged_) return {};
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(archive_.get(), &header);
  // libarchive takes a tar for whole if it is cut between two entries, or is all zeros from there on.
  const bool is_tar = HasFormat(archive_.get(), ARCHIVE_FORMAT_TAR);
  const int64_t passed = archive_filter_bytes(archive_.get(), 0) - archive_read_header_position(archive_.get());
  has_zeroed_range_ |= is_tar && passed > kMostTarPaddingBytes;
  if (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
    ++entries_;
    return DescribeHeader(header);
  }
  damaged_ = status != ARCHIVE_EOF || (is_tar && passed == 0);
  if (damaged_) ThrowIfDiskFailed();
  return {};
}

// Only a zip file has a directory that leads past a damaged entry.
void ArchiveReader::RestartAfterCurrentEntry() {
  damaged_ = true;
  if (!block_.empty() || !HasFormat(archive_.get(), ARCHIVE_FORMAT_ZIP)) return;
  Start();
  archive_entry* header = nullptr;
  for (uint64_t i = 0; i < entries_ && !damaged_; ++i) {
    damaged_ = archive_read_next_header(archive_.get(), &header) < ARCHIVE_WARN;
  }
}

ArchiveDamage ArchiveReader::damage() const {
  if (gzip_.corrupt()) return ArchiveDamage::kWrongChecksum;
  if (has_zeroed_range_) return ArchiveDamage::kZeroedRange;
  return damaged_ ? ArchiveDamage::kEndsEarly : ArchiveDamage::kNone;
}

FileContents ArchiveReader::Read(const ArchiveEntry& entry) {
  if (entry.bytes > format::kMaxFileBytes) return {.problem = kFileTooLarge};
  // The claimed size may be absent or false. One byte more lets a true one end without growing.
  constexpr uint64_t kTrustedBytes = 32 << 20;
  std::vector<uint8_t> bytes(std::min(entry.bytes, kTrustedBytes) + 1);
  size_t done = 0;
  while (true) {
    const la_ssize_t count = archive_read_data(archive_.get(), bytes.data() + done, bytes.size() - done);
    if (count == 0) break;
    if (count < 0) {
      ThrowIfDiskFailed();
      stuck_ = count == ARCHIVE_FATAL;
      const char* const cause = archive_error_string(archive_.get());
      return {.problem = "cannot read it from the archive: " + Printable(cause != nullptr ? cause : "damaged data")};
    }
    done += count;
    if (done > format::kMaxFileBytes) return {.problem = kFileTooLarge};
    if (done < bytes.size()) continue;
    const uint64_t expected = done <= entry.bytes ? entry.bytes : format::kMaxFileBytes;
    bytes.resize(std::min<uint64_t>(2 * done + kArchiveBlockBytes, expected + 1));
  }
  bytes.resize(done);
  if (entry.bytes == 0) bytes.shrink_to_fit();
  return {.bytes = std::move(bytes)};
}

void ArchiveReader::ThrowIfDiskFailed() const {
  if (outer_ != nullptr) return outer_->ThrowIfDiskFailed();
  if (read_error_ != 0) format::ThrowIoError("read", path_, read_error_);
  const int code = archive_errno(archive_.get());
  if (code == EIO || IsFaultOfMachine(code)) format::ThrowIoError("read", path_, code);
}

}  // namespace seekless::converter
