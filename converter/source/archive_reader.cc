#include "converter/source/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <utility>

#include "converter/plain_text.h"
#include "converter/source/archive_headers.h"
#include "converter/source/limits.h"
#include "converter/source/names.h"
#include "seekless/text.h"
#include "system/file.h"

namespace seekless::converter {
namespace {

// Small, since it is read at every header even where the file behind is skipped. The kernel reads ahead.
constexpr size_t kArchiveBlockBytes = 32 << 10;
// Enough for a zip header with the longest path that a source may have.
constexpr int64_t kZipHeaderBytes = 2 * kMaxSourcePathBytes;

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

std::string SymlinkTarget(const std::string& link, const std::string& target) {
  if (target.empty() || target[0] == '/') return "";
  const std::string resolved = (std::filesystem::path(ParentFolder(link)) / target).lexically_normal();
  return resolved.starts_with("../") ? "" : CleanPath(resolved);
}

bool HasFormat(archive* reader, int format) { return (archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) == format; }

const char* ZipObstacle(archive* reader, archive_entry* header) {
  if (archive_entry_is_encrypted(header) != 0) return "under a password. Unzip the archive first";
  // The format's name ends with the current entry's method.
  if (std::string_view(archive_format_name(reader)).ends_with("(deflation-64-bit)")) {
    return "compressed with Deflate64, which Windows uses for large archives. Unzip the archive first, with unzip or "
           "7z";
  }
  return nullptr;
}

}  // namespace

ArchiveReader::ArchiveReader(const std::filesystem::path& path) : path_(path), file_(path.c_str()) {
  if (file_->error() != 0) system::ThrowIoError("read", path, file_->error());
  RefuseUnreadableArchive(path, *file_);
  posix_fadvise(file_->get(), 0, 0, POSIX_FADV_SEQUENTIAL);
  Start();
}

ArchiveReader::ArchiveReader(ArchiveReader* outer) : outer_(outer) { Start(); }

ArchiveReader::~ArchiveReader() = default;

void ArchiveReader::Start() {
  archive_ = NewArchiveHandle();
  archive* const reader = archive_.get();
  archive_read_support_format_tar(reader);
  archive_read_support_format_zip(reader);
  // Tars that were joined with cat would otherwise end, without a word, at the first one's end.
  archive_read_set_format_option(reader, "tar", "read_concatenated_archives", "1");
  if (file_) lseek(file_->get(), 0, SEEK_SET);
  stream_.emplace([this] { return ReadBlock(); });
  if (file_ && !stream_->is_compressed()) {
    stream_.reset();
    lseek(file_->get(), 0, SEEK_SET);
    damaged_ = archive_read_open_fd(reader, file_->get(), kArchiveBlockBytes) < ARCHIVE_WARN;
  } else {
    damaged_ = OpenOnStream(reader, streamed_) < ARCHIVE_WARN;
  }
  if (damaged_) ThrowIfDiskFailed();
}

std::optional<format::Bytes> ArchiveReader::ReadBlock() {
  block_.resize(kArchiveBlockBytes);
  ssize_t count = 0;
  if (file_) {
    count = TEMP_FAILURE_RETRY(read(file_->get(), block_.data(), block_.size()));
    if (count < 0) read_error_ = errno;
  } else {
    count = outer_->is_header_lost_ ? ARCHIVE_FAILED
                                    : archive_read_data(outer_->archive_.get(), block_.data(), block_.size());
    outer_->stuck_ |= count == ARCHIVE_FATAL;
  }
  return count < 0 ? std::nullopt : std::optional(format::Bytes(block_).first(count));
}

std::optional<ArchiveEntry> ArchiveReader::Next() {
  const Utf8LocaleScope locale;
  damaged_ |= std::exchange(stuck_, false) && zip_members_.empty();
  while (archive_entry* const header = damaged_ || !zip_members_.empty() ? nullptr : NextHeader()) {
    ++entries_;
    ArchiveEntry entry = Describe(header);
    if (IsDoubtful(entry)) continue;
    if (gap_ == ArchiveDamage::kNone) last_sound_entry_ = entry.path.empty() ? "." : entry.path;
    return entry;
  }
  if (damaged_) TurnToZipDirectory();
  if (entries_ < zip_members_.size()) return OpenZipMember(zip_members_[entries_++]);
  if (!damaged_ && (!zip_members_.empty() || HasFormat(archive_.get(), ARCHIVE_FORMAT_ZIP))) CheckZipIsComplete();
  return {};
}

// Null at the end.
archive_entry* ArchiveReader::NextHeader() {
  archive* const reader = archive_.get();
  archive_entry* header = nullptr;
  int status = archive_read_next_header(reader, &header);
  // In a tar, each try passes over one more block that is no header.
  for (int64_t tried = -1; status == ARCHIVE_RETRY && archive_filter_bytes(reader, 0) > tried;) {
    tried = archive_filter_bytes(reader, 0);
    gap_ = std::max(gap_, ArchiveDamage::kLostHeaders);
    follows_gap_ = true;
    status = archive_read_next_header(reader, &header);
  }
  const bool found = status == ARCHIVE_OK || status == ARCHIVE_WARN;
  damaged_ = !found && status != ARCHIVE_EOF;
  if (!damaged_ && HasFormat(reader, ARCHIVE_FORMAT_TAR)) CheckZerosBeforeTarHeader(!found);
  if (damaged_) ThrowIfDiskFailed();
  return found ? header : nullptr;
}

// libarchive passes over zeros, and takes a tar for whole if it is cut between two entries.
void ArchiveReader::CheckZerosBeforeTarHeader(bool at_end) {
  const int64_t begin = archive_read_header_position(archive_.get());
  const uint64_t passed = archive_filter_bytes(archive_.get(), 0) - begin;
  if (at_end) {
    damaged_ = passed == 0;
    // Long runs of zeros are padding only in a file whose length rules the usual records out.
    const uint64_t length = begin + passed;
    const bool has_large_records =
        length % kUsualTarRecordBytes != 0 && CanEndTarOfLargeRecords(length - joined_at_, passed);
    if (has_large_records || (passed <= kMostUsualTarPadding && !before_long_padding_)) return;
    if (gap_ == ArchiveDamage::kNone && before_long_padding_) last_sound_entry_ = *before_long_padding_;
    gap_ = ArchiveDamage::kZeroedRange;
    return;
  }
  if (passed == kTarBlockBytes) return;
  const uint64_t zeros = std::min(passed, BytesSince(begin).find_first_not_of('\0')) / kTarBlockBytes * kTarBlockBytes;
  if (zeros == 0) return;
  if (CanEndUsualTar(begin + zeros - joined_at_, zeros)) {
    joined_at_ = begin + zeros;
  } else if (CanEndTarOfLargeRecords(begin + zeros - joined_at_, zeros)) {
    joined_at_ = begin + zeros;
    if (!before_long_padding_) before_long_padding_ = last_sound_entry_;
  } else {
    gap_ = ArchiveDamage::kZeroedRange;
    follows_gap_ = true;
  }
}

std::optional<ZipEnd> ArchiveReader::FindZipEnd() {
  const uint64_t size = stream_ ? stream_->Finish() : lseek(file_.value().get(), 0, SEEK_END);
  const uint64_t begin = size - std::min(size, kZipTailBytes);
  return ParseZipEnd(stream_ ? stream_->LookBack(begin, size) : file_.value().Peek(begin, size - begin), size);
}

// Without a word, libarchive passes over a damaged header in a stream, and over all but one of several joined zips.
void ArchiveReader::CheckZipIsComplete() {
  const std::optional<ZipEnd> end = FindZipEnd();
  if (!end) {
    damaged_ = true;
  } else if (end->prefix_bytes % (uint64_t{1} << 32) != 0 && (stream_ || file_.value().Peek(0, 4) == "PK\3\4")) {
    // Some programs let the offsets of a large zip overflow, so a multiple of 4 GiB is no prefix.
    gap_ = ArchiveDamage::kJoinedZips;
  } else if (entries_ < end->entries && gap_ == ArchiveDamage::kNone) {
    gap_ = ArchiveDamage::kLostHeaders;
    last_sound_entry_.clear();  // nothing says where they were
  }
}

// Only a zip that is a file of its own has a directory within reach, which leads past a damaged entry.
void ArchiveReader::TurnToZipDirectory() {
  if (stream_ || !HasFormat(archive_.get(), ARCHIVE_FORMAT_ZIP)) return;
  if (const std::optional<ZipEnd> end = FindZipEnd()) zip_members_ = ReadZipDirectory(file_.value(), *end);
  damaged_ = zip_members_.empty();
}

ArchiveEntry ArchiveReader::OpenZipMember(const ZipMember& member) {
  archive_ = NewArchiveHandle();
  archive_read_support_format_zip_streamable(archive_.get());
  member_at_ = member.header_at;
  archive_entry* header = nullptr;
  // Where the header is gone, libarchive would search on for the next.
  is_header_lost_ = file_.value().Peek(member_at_, 4) != "PK\3\4" ||
                    lseek(file_.value().get(), static_cast<off_t>(member_at_), SEEK_SET) < 0 ||
                    archive_read_open_fd(archive_.get(), file_.value().get(), kArchiveBlockBytes) < ARCHIVE_WARN ||
                    archive_read_next_header(archive_.get(), &header) < ARCHIVE_WARN;
  if (!is_header_lost_) return Describe(header);
  ThrowIfDiskFailed();
  const ArchiveEntry::Type type = member.name.ends_with('/') ? ArchiveEntry::Type::kFolder : ArchiveEntry::Type::kFile;
  return {.type = type, .path = CleanPath(member.name)};
}

bool ArchiveReader::IsDoubtful(const ArchiveEntry& entry) {
  const bool is_archive = ArchiveStem(entry.path).has_value();
  // A tar inside this one has lost its header, and these are its members, without their folder.
  if (follows_gap_ && has_archives_ && !has_images_ && !is_archive) return true;
  has_archives_ = has_archives_ || is_archive;
  has_images_ = has_images_ || HasImageExtension(entry.path);
  if (!std::exchange(follows_gap_, false)) return false;
  // The gap may have held this entry's long or accented name, of which the header has only a stand-in.
  constexpr size_t kLongestPlainName = 97;
  const bool has_extended_header =
      archive_filter_bytes(archive_.get(), 0) - archive_read_header_position(archive_.get()) > int64_t{kTarBlockBytes};
  return !has_extended_header && (entry.path.size() > kLongestPlainName || entry.path.find('?') != std::string::npos);
}

ArchiveEntry ArchiveReader::Describe(archive_entry* header) const {
  archive* const reader = archive_.get();
  const bool is_zip = HasFormat(reader, ARCHIVE_FORMAT_ZIP);
  const auto zip_header = [&] {
    return BytesSince(std::max<int64_t>(0, archive_filter_bytes(reader, 0) - kZipHeaderBytes));
  };
  const auto as_stored = [&](const char* given, const char* pax_keyword) {
    std::string name = given != nullptr ? given : "";
    if (IsAscii(name)) return name;
    return is_zip ? ZipSpelling(zip_header(), name)
                  : PaxSpelling(BytesSince(archive_read_header_position(reader)), pax_keyword, name);
  };
  ArchiveEntry entry{.path = CleanPath(as_stored(archive_entry_pathname(header), "path"))};
  // What is left of such a name would pass for a file of another type.
  if (is_zip && !HasImageExtension(entry.path) && HasZeroedZipName(zip_header())) entry.path.clear();
  const auto type = archive_entry_filetype(header);
  if (const char* const target = archive_entry_hardlink(header)) {
    entry.type = ArchiveEntry::Type::kLink;
    entry.target = CleanPath(as_stored(target, "linkpath"));
  } else if (type == AE_IFLNK) {
    entry.type = ArchiveEntry::Type::kLink;
    entry.target = SymlinkTarget(entry.path, as_stored(archive_entry_symlink(header), "linkpath"));
  } else if (type == AE_IFDIR) {
    entry.type = ArchiveEntry::Type::kFolder;
  } else if (type == AE_IFREG) {
    entry.type = ArchiveEntry::Type::kFile;
    entry.bytes = std::max<la_int64_t>(archive_entry_size(header), 0);
    if (is_zip) entry.obstacle = ZipObstacle(reader, header);
  }
  return entry;
}

std::string ArchiveReader::BytesSince(int64_t begin) const {
  const int64_t end = archive_filter_bytes(archive_.get(), 0);
  if (begin < 0 || begin > end || end - begin > int64_t{ArchiveStream::kLookBackBytes}) return {};
  return stream_ ? stream_->LookBack(begin, end) : file_.value().Peek(member_at_ + begin, end - begin);
}

ArchiveDamage ArchiveReader::damage() const {
  if (stream_ && stream_->fails_checksum()) return ArchiveDamage::kWrongChecksum;
  if (gap_ != ArchiveDamage::kNone) return gap_;
  return damaged_ ? ArchiveDamage::kEndsEarly : ArchiveDamage::kNone;
}

FileContents ArchiveReader::Read(const ArchiveEntry& entry) {
  if (is_header_lost_) return {.problem = "its header in the zip is damaged. Get a whole copy"};
  if (entry.obstacle != nullptr) return {.problem = std::string("it is ") + entry.obstacle};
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
  if (read_error_ != 0) system::ThrowIoError("read", path_, read_error_);
  for (const int code : {archive_errno(archive_.get()), stream_ ? stream_->error() : 0}) {
    if (code == EIO || system::IsFaultOfMachine(code)) system::ThrowIoError("read", path_, code);
  }
}

}  // namespace seekless::converter
