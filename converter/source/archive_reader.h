// One tar or zip, read from front to back through libarchive.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "converter/source/archive_stream.h"
#include "converter/source/source.h"
#include "converter/source/zip_directory.h"
#include "system/descriptor.h"

struct archive_entry;

namespace seekless::converter {

struct ArchiveEntry {
  enum class Type { kFile, kFolder, kLink, kSpecial };

  Type type = Type::kSpecial;
  std::string path;                // with no empty, "." or ".." part
  std::string target;              // of a link, from the top of the archive; empty if it lies outside
  uint64_t bytes = 0;              // as the archive claims; 0 where it does not say
  const char* obstacle = nullptr;  // why a sound entry cannot be read here, and what to do
};

enum class ArchiveDamage {
  kNone,
  kEndsEarly,
  kLostHeaders,    // reading went on at the next sound one
  kZeroedRange,    // as a preallocated download has until it is complete
  kJoinedZips,     // of which only one can be read
  kWrongChecksum,  // so even files that were read without complaint may be wrong
};

// Damage costs some entries, or all from there on. Only a failing disk throws, with IoError.
class ArchiveReader {
 public:
  // Throws as RefuseUnreadableArchive does.
  explicit ArchiveReader(const std::filesystem::path& path);
  // Reads the current entry of `outer`.
  explicit ArchiveReader(ArchiveReader* outer);
  ArchiveReader(const ArchiveReader&) = delete;
  ~ArchiveReader();

  std::optional<ArchiveEntry> Next();
  // Reads the current entry. Call it once at most.
  FileContents Read(const ArchiveEntry& entry);

  // What is wrong with the archive itself, once Next has ended.
  ArchiveDamage damage() const;
  // The path of the last entry before that. Empty if there was none.
  const std::string& last_sound_entry() const { return last_sound_entry_; }

 private:
  void Start();
  std::optional<format::Bytes> ReadBlock();
  archive_entry* NextHeader();
  void CheckZerosBeforeTarHeader(bool at_end);
  void CheckZipIsComplete();
  std::optional<ZipEnd> FindZipEnd();
  void TurnToZipDirectory();
  ArchiveEntry OpenZipMember(const ZipMember& member);
  ArchiveEntry Describe(archive_entry* header) const;
  bool IsDoubtful(const ArchiveEntry& entry);
  // The archive's bytes, uncompressed, from `begin` to where libarchive has read. Empty if they are too many.
  std::string BytesSince(int64_t begin) const;
  void ThrowIfDiskFailed() const;

  std::filesystem::path path_;
  std::optional<system::Descriptor> file_;
  ArchiveReader* outer_ = nullptr;
  std::vector<uint8_t> block_;
  int read_error_ = 0;
  std::optional<ArchiveStream> stream_;  // absent for a plain file, in which libarchive can seek
  BlockStream streamed_ = [this] { return stream_.value().Next(); };
  ArchiveHandle archive_ = NewArchiveHandle();
  uint64_t entries_ = 0;
  bool stuck_ = false;  // libarchive gave up inside the current entry
  bool damaged_ = false;
  std::string last_sound_entry_;

  ArchiveDamage gap_ = ArchiveDamage::kNone;

  // Once libarchive has given up on a zip, each further member is read by itself, from where the directory has it.
  std::vector<ZipMember> zip_members_;
  uint64_t member_at_ = 0;  // the offset from which libarchive counts
  bool is_header_lost_ = false;

  // Of a tar.
  uint64_t joined_at_ = 0;  // where the current one starts, among several that were joined
  // The entry before the first zeros that only large records would explain.
  std::optional<std::string> before_long_padding_;
  bool follows_gap_ = false;  // whether the current entry is the first after one
  bool has_archives_ = false;
  bool has_images_ = false;
};

}  // namespace seekless::converter
