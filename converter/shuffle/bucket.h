// A bucket: a temporary file with the records of one shard, or of a few, checkpoint after checkpoint. It stays out of
// the page cache, which at full size could only evict what is useful.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "converter/fields/alignment.h"
#include "converter/shuffle/checkpoint.h"
#include "format/record.h"
#include "system/aligned_buffer.h"
#include "system/crew.h"
#include "system/file.h"

namespace seekless::converter {

// A record without id, label and path, in the form that a bucket holds.
std::vector<uint8_t> EncodeForBucket(const format::Record& record);
format::Record ParseFromBucket(format::Bytes encoded);

// A record that only carries a file, as its data.
format::Record RawRecord(format::Bytes file);

// An image's record may be a re-encoded file, so one that waits for its fields has the picture in place of their
// values. The record refers to `picture`.
void KeepPictureForBucket(const StoredPicture& picture, format::Record& record);
StoredPicture PictureInBucket(const format::Record& record);

// Likewise, it has the values that its sample brought in place of its column values. Throws CorruptDataError, with the
// cause alone, if the record gets too long.
void KeepBelongingsForBucket(const Belongings& belongings, format::Record& record);
inline format::Bytes BroughtValuesInBucket(const format::Record& record) { return record.column_values; }

// Keeps its memory between calls.
class BucketFiles {
 public:
  explicit BucketFiles(system::Crew& crew) : crew_(crew), blocks_(crew.threads()) {}

  // Writes records one after another from `offset`, and frees them. The caller syncs the file.
  void Write(system::FileSystem& fs, const Path& path, uint64_t offset, std::span<std::vector<uint8_t>*> records);

  // Reads the records in one sweep over the file, whatever the order of `places`, and returns them in that order. They
  // last until the next call. Throws CorruptDataError, with the cause alone, unless each is what was written.
  std::vector<format::Record> Read(const system::File& file, std::span<const SpoolPlace> places);

 private:
  uint64_t BlockBytes() const;
  std::span<uint8_t> BlockOf(int thread);

  system::Crew& crew_;
  std::vector<system::AlignedBuffer> blocks_;  // one for each thread
  system::AlignedBuffer records_;
};

}  // namespace seekless::converter
