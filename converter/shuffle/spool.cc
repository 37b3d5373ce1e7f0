#include "converter/shuffle/spool.h"

#include <fmt/core.h>

#include <algorithm>

#include "seekless/text.h"

namespace seekless::converter {

Spool::Spool(system::FileSystem& fs, Path folder, Part part, int threads, bool shares_io)
    : fs_(fs), folder_(std::move(folder)), part_(part), crew_(threads, shares_io) {
  while (std::filesystem::exists(CheckpointPath(checkpoints_))) Remember(ReadCheckpoint(checkpoints_));
}

void Spool::Add(PreparedFile prepared) {
  unsaved_bytes_ += prepared.record.size() + kWaitingFileOverhead;
  unsaved_.push_back(std::move(prepared));
}

void Spool::Save(bool is_last) {
  struct Addition {
    uint64_t begin = 0;
    uint64_t bytes = 0;
    std::vector<std::vector<uint8_t>*> records;
  };
  std::map<uint32_t, Addition> additions;
  Checkpoint checkpoint{.is_last = is_last};
  bool has_new_bucket = false;
  std::ranges::stable_sort(unsaved_, {}, &PreparedFile::draw);
  for (PreparedFile& prepared : unsaved_) {
    CheckpointEntry& entry = checkpoint.entries.emplace_back(CheckpointEntry{std::move(prepared.file)});
    if (prepared.record.empty()) continue;
    // Whatever an interrupted run wrote past its last checkpoint is overwritten.
    Addition& addition = additions[prepared.bucket];
    addition.begin = system::AlignUp(bucket_ends_[prepared.bucket]);
    has_new_bucket |= addition.begin == 0;
    entry.place = {prepared.bucket, static_cast<uint32_t>(prepared.record.size()), addition.begin + addition.bytes,
                   format::RecordChecksum(prepared.record)};
    addition.bytes += prepared.record.size();
    addition.records.push_back(&prepared.record);
  }
  for (auto& [bucket, addition] : additions) buckets_.Write(fs_, BucketPath(bucket), addition.begin, addition.records);
  // Syncing after all the writes lets the file system commit its journal once, and not once for each bucket.
  for (const auto& [bucket, addition] : additions) {
    const auto file = fs_.Open(BucketPath(bucket), system::Access::kUpdate);
    file->Sync();
    file->cache().Drop(0, system::AlignUp(addition.begin + addition.bytes));
  }
  if (has_new_bucket) fs_.SyncDirectory(folder_);
  system::ReplaceFile(fs_, CheckpointPath(checkpoints_), EncodeCheckpoint(checkpoint));
  Remember(checkpoint);
  unsaved_.clear();
  unsaved_bytes_ = 0;
}

void Spool::Remember(const Checkpoint& checkpoint) {
  for (const CheckpointEntry& entry : checkpoint.entries) {
    const SpoolPlace& place = entry.place;
    places_[entry.file.key] = place;
    if (place.bytes > 0) bucket_ends_[place.bucket] = place.offset + place.bytes;
    if (entry.file.kind != FileKind::kImage) continue;
    source_bytes_ += entry.file.bytes;
    if (!entry.file.text.empty()) causes_[entry.file.key] = entry.file.text;
  }
  complete_ = checkpoint.is_last;
  ++checkpoints_;
}

const SpoolPlace* Spool::Find(FileKey key) const {
  const auto found = places_.find(key);
  return found == places_.end() ? nullptr : &found->second;
}

bool Spool::HasRecord(FileKey key) const {
  const SpoolPlace* const place = Find(key);
  return place != nullptr && place->bytes > 0;
}

std::string Spool::WhyNoRecord(FileKey key) const {
  const auto found = causes_.find(key);
  // A listing skips the bytes of each file, so it can get further through a damaged archive than reading does.
  return found != causes_.end() ? found->second : "the archive could not be read as far as this file";
}

std::vector<SourceFile> Spool::ReadFiles() const {
  std::vector<SourceFile> files;
  files.reserve(places_.size());
  for (uint32_t number = 0; number < checkpoints_; ++number) {
    for (CheckpointEntry& entry : ReadCheckpoint(number).entries) files.push_back(std::move(entry.file));
  }
  return files;
}

std::vector<format::Record> Spool::ReadRecords(std::span<const SpoolPlace> places) {
  if (places.empty()) return {};
  const Path path = BucketPath(places[0].bucket);
  if (!std::filesystem::exists(path)) FailOnDamage(path, "it is missing");
  try {
    return buckets_.Read(*fs_.Open(path, system::Access::kReadUncached), places);
  } catch (const CorruptDataError& error) {
    FailOnDamage(path, error.what());
  }
}

void Spool::RemoveBuckets(std::span<const uint32_t> buckets) {
  for (const uint32_t bucket : buckets) fs_.Remove(BucketPath(bucket));
}

Path Spool::BucketPath(uint32_t bucket) const { return folder_ / fmt::format("bucket-{:05}", bucket); }

Path Spool::CheckpointPath(uint32_t number) const {
  return folder_ / fmt::format("checkpoint-{}-{}", part_.number, number);
}

Checkpoint Spool::ReadCheckpoint(uint32_t number) const {
  const auto file = fs_.Open(CheckpointPath(number), system::Access::kRead);
  try {
    return ParseCheckpoint(system::ReadExactly(*file, 0, file->Size()));
  } catch (const CorruptDataError& error) {
    FailOnDamage(CheckpointPath(number), error.what());
  }
}

void Spool::FailOnDamage(const Path& path, const std::string& cause) const {
  throw Error(fmt::format("the temporary file {} is damaged: {}. Check the disk, remove {} and run the command again",
                          Printable(path.native()), cause, Printable(folder_.native())));
}

}  // namespace seekless::converter
