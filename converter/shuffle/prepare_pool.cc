#include "converter/shuffle/prepare_pool.h"

#include <fmt/core.h>

#include <cerrno>

#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {

PreparePool::PreparePool(format::Packing packing, int threads)
    : packing_(std::move(packing)), preparers_(threads), pool_({"seekless-pack", threads, "threads"}) {
  pool_.GrowTo(threads);
}

void PreparePool::Submit(PreparedFile file, std::optional<FileContents> contents, uint64_t decoding_bytes) {
  Job& job = jobs_.emplace_back(Job{.result = std::move(file), .decoding_bytes = decoding_bytes});
  if (contents) job.contents = std::move(*contents);
  job.held_bytes = job.contents.bytes.size() + job.contents.belongings.values.size() + kWaitingFileOverhead;
  held_bytes_ += job.held_bytes;
  decoding_bytes_ += decoding_bytes;
  job.is_in_pool = contents.has_value();
  if (job.is_in_pool) pool_.Submit(1, [this, &job](size_t, int thread) { Prepare(job, preparers_[thread]); });
}

std::optional<PreparedFile> PreparePool::TakeOldest(bool wait) {
  if (jobs_.empty()) return {};
  Job& job = jobs_.front();
  if (job.is_in_pool && !wait && !pool_.OldestIsDone()) return {};
  try {
    if (job.is_in_pool) pool_.CollectOldest();
  } catch (const std::bad_alloc&) {
    throw IoError(fmt::format("out of memory: decoding {} takes about {} MiB. Lower {}, which is {}, or {}",
                              Printable(job.result.file.path), (Preparer::Cost(packing_, job.contents.bytes) >> 20) + 1,
                              internal::Option("threads"), preparers_.size(), internal::Option("memory_bytes")),
                  ENOMEM);
  }
  PreparedFile result = std::move(job.result);
  held_bytes_ -= job.held_bytes;
  decoding_bytes_ -= job.decoding_bytes;
  jobs_.pop_front();
  return result;
}

void PreparePool::Prepare(Job& job, std::optional<Preparer>& preparer) const {
  try {
    if (!preparer) preparer.emplace(packing_);
    const Treatment treatment = job.result.treatment;
    const format::Bytes file = job.contents.bytes;
    format::Record record = IsRaw(treatment) ? RawRecord(file) : preparer->Prepare(file);
    StoredPicture picture;
    if (treatment == Treatment::kImageBeforeFields) KeepPictureForBucket(picture = StoredPicture::Of(file), record);
    KeepBelongingsForBucket(job.contents.belongings, record);
    job.result.record = EncodeForBucket(record);
  } catch (const CorruptDataError& error) {
    job.result.file.text = error.what();
  } catch (...) {
    preparer.reset();  // if memory ran out, the message will need some
    throw;
  }
  if (job.decoding_bytes > 0) preparer.reset();
  job.contents = {};
}

}  // namespace seekless::converter
