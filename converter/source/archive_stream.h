// The bytes of an archive that is compressed, or lies inside another, and so can only be read from front to back.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/source/gzip.h"

struct archive;

namespace seekless::converter {

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

// A new libarchive reader.
ArchiveHandle NewArchiveHandle();
// Has the reader take its input from `input`, which must outlive it. Returns libarchive's status.
int OpenOnStream(archive* reader, BlockStream& input);

// Undoes gzip, bzip2, xz and zstd, and passes other bytes through.
class ArchiveStream {
 public:
  // At least this many bytes before the last block can be looked at again.
  static constexpr size_t kLookBackBytes = 2 << 20;

  explicit ArchiveStream(BlockStream input);

  bool is_compressed() const;
  // As a BlockStream.
  std::optional<format::Bytes> Next();
  // Bytes that Next has given, by their offsets. Empty if they are too far back.
  std::string LookBack(uint64_t begin, uint64_t end) const;
  // Reads to the end, or to a failure, and returns how many bytes the stream has given in all.
  uint64_t Finish();

  bool fails_checksum() const { return gzip_.corrupt(); }
  int error() const;  // the errno value of a failure

 private:
  GzipFilter gzip_;
  BlockStream inflated_ = [this] { return gzip_.Next(); };
  ArchiveHandle filters_ = NewArchiveHandle();
  bool failed_ = false;
  std::string recent_;
  uint64_t recent_begin_ = 0;
};

}  // namespace seekless::converter
