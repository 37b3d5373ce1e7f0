// One tar or zip, read from front to back through libarchive.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/source/descriptor.h"
#include "converter/source/gzip.h"
#include "converter/source/source.h"

struct archive;

namespace seekless::converter {

struct ArchiveEntry {
  enum class Type { kFile, kFolder, kLink, kSpecial };

  Type type = Type::kSpecial;
  std::string path;    // with no empty, "." or ".." part
  std::string target;  // of a link, from the top of the archive; empty if it lies outside
  uint64_t bytes = 0;  // as the archive claims; 0 where it does not say
};

enum class ArchiveDamage {
  kNone,
  kEndsEarly,
  kZeroedRange,    // as a preallocated download has until it is complete
  kWrongChecksum,  // so even files that were read without complaint may be wrong
};

// Damage ends the archive early. Only a failing disk throws, with IoError.
class ArchiveReader {
 public:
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

 private:
  void Start();
  std::optional<format::Bytes> ReadBlock();
  void RestartAfterCurrentEntry();
  void ThrowIfDiskFailed() const;

  std::filesystem::path path_;
  std::optional<Descriptor> file_;
  ArchiveReader* outer_ = nullptr;
  std::vector<uint8_t> block_;
  int read_error_ = 0;
  GzipFilter gzip_{[this] { return ReadBlock(); }};
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  uint64_t entries_ = 0;
  bool stuck_ = false;  // libarchive gave up inside the current entry
  bool damaged_ = false;
  bool has_zeroed_range_ = false;
};

}  // namespace seekless::converter
