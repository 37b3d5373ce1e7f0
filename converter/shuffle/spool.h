// The prepared records between reading and writing: buckets, as a rule one for each shard, and checkpoints that say
// what is in them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "converter/part.h"
#include "converter/shuffle/bucket.h"
#include "converter/shuffle/checkpoint.h"
#include "converter/shuffle/routes.h"
#include "system/file.h"

namespace seekless::converter {

// A source file that has been dealt with.
struct PreparedFile {
  SourceFile file;  // a rejected image has its cause in `text`
  uint32_t bucket = 0;
  std::vector<uint8_t> record;  // from EncodeForBucket; or empty
  Treatment treatment = Treatment::kImage;
  uint64_t draw = 0;  // what one checkpoint adds to a bucket is sorted by it, so a part of a shard is read in long runs
};

class Spool {
 public:
  // Takes up what this part saved in `folder` before.
  Spool(system::FileSystem& fs, Path folder, Part part, int threads, bool shares_io);

  system::Crew& crew() { return crew_; }

  // Keeps the file in memory until Save.
  void Add(PreparedFile prepared);
  uint64_t unsaved_bytes() const { return unsaved_bytes_; }
  // Makes the added files durable: first their records, and then a checkpoint. After `is_last`, nothing is added.
  void Save(bool is_last);

  // All of these describe what is saved.
  bool complete() const { return complete_; }
  uint64_t source_bytes() const { return source_bytes_; }
  FileKey last_key() const { return places_.empty() ? FileKey() : places_.rbegin()->first; }
  const SpoolPlace* Find(FileKey key) const;
  bool HasRecord(FileKey key) const;
  std::string WhyNoRecord(FileKey key) const;
  std::vector<SourceFile> ReadFiles() const;

  // The places are those of records in one bucket. The result lasts until the next call.
  std::vector<format::Record> ReadRecords(std::span<const SpoolPlace> places);
  void RemoveBuckets(std::span<const uint32_t> buckets);

 private:
  Path BucketPath(uint32_t bucket) const;
  Path CheckpointPath(uint32_t number) const;
  Checkpoint ReadCheckpoint(uint32_t number) const;
  void Remember(const Checkpoint& checkpoint);
  [[noreturn]] void FailOnDamage(const Path& path, const std::string& cause) const;

  system::FileSystem& fs_;
  Path folder_;
  Part part_;
  system::Crew crew_;
  BucketFiles buckets_{crew_};

  std::vector<PreparedFile> unsaved_;
  uint64_t unsaved_bytes_ = 0;

  uint32_t checkpoints_ = 0;
  bool complete_ = false;
  uint64_t source_bytes_ = 0;
  std::map<FileKey, SpoolPlace> places_;
  std::map<FileKey, std::string> causes_;
  std::map<uint32_t, uint64_t> bucket_ends_;
};

// The memory that a file takes while it waits, beyond its bytes.
inline constexpr uint64_t kWaitingFileOverhead = 512;

}  // namespace seekless::converter
