#include "converter/shuffle/gather_fields.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "converter/fields/brought_values.h"
#include "converter/fields/sample_preparer.h"
#include "converter/shuffle/gather.h"
#include "system/byte_budget.h"
#include "system/thread_pool.h"

namespace seekless::converter {
namespace {

constexpr size_t kSamplesAheadPerThread = 4;
constexpr uint64_t kBytesToWriteAtOnce = 8 << 20;

class FieldGatherer {
 public:
  FieldGatherer(const FieldGathering& gathering, Spool& spool, format::ShardWriter& shard,
                const std::function<void(uint64_t)>& written)
      : gathering_(gathering),
        spool_(spool),
        shard_(shard),
        written_(written),
        large_samples_(gathering.threads * gathering.thread_bytes),
        preparers_(gathering.threads),
        pool_({"seekless-fields", gathering.threads, "threads"}) {
    pool_.GrowTo(gathering.threads);
  }

  uint64_t Run(std::span<const uint32_t> ids) {
    for (const uint32_t id : ids) Add(id);
    WriteBatch();
    return assumed_upright_;
  }

 private:
  struct Job {
    uint32_t id = 0;
    std::vector<SourcedValue> values;
    size_t image_place = 0;            // these two are places in `places_` and `records_`
    std::vector<size_t> value_places;  // of those that are unread

    std::vector<uint8_t> record;  // from EncodeForBucket, unless there is a cause
    format::Record parsed;        // refers to `record`
    std::string cause;
    bool assumed_upright = false;
  };

  void Add(uint32_t id) {
    const ListedImage& image = gathering_.listing.images[id];
    if (!image.problem.empty()) return LeaveOut(id, image.problem);
    if (!spool_.HasRecord(image.key)) return LeaveOut(id, spool_.WhyNoRecord(image.key));
    Job job{id, ValuesOf(gathering_.values, image, id)};
    uint64_t bytes = StoredBytes(gathering_.listing, {&id, 1}, spool_) + kWaitingFileOverhead;
    for (size_t i = 0; i < job.values.size(); ++i) {
      const SourcedValue& value = job.values[i];
      bytes += value.bytes.size() + kWaitingFileOverhead;
      if (!value.unread || spool_.HasRecord(value.unread->key)) continue;
      return LeaveOut(
          id, FaultInField(gathering_.description.fields[i], value.origin, spool_.WhyNoRecord(value.unread->key)));
    }
    const SpoolPlace& place = *spool_.Find(image.key);
    if (batch_bytes_ + bytes > gathering_.memory_bytes || (!places_.empty() && places_[0].bucket != place.bucket))
      WriteBatch();
    batch_bytes_ += bytes;
    job.image_place = places_.size();
    places_.push_back(place);
    for (const SourcedValue& value : job.values) {
      if (value.unread) job.value_places.push_back(PlaceOf(*spool_.Find(value.unread->key), job.image_place));
    }
    jobs_.push_back(std::move(job));
  }

  // Two fields of one sample may come from one file, which is read once.
  size_t PlaceOf(const SpoolPlace& place, size_t first) {
    while (first < places_.size() && places_[first].offset != place.offset) ++first;
    if (first == places_.size()) places_.push_back(place);
    return first;
  }

  void LeaveOut(uint32_t id, const std::string& cause) {
    const ListedImage& image = gathering_.listing.images[id];
    shard_.AddHole({image.id, image.label, image.path, cause});
  }

  void WriteBatch() {
    records_ = spool_.ReadRecords(places_);
    size_t submitted = 0;
    for (; !jobs_.empty(); jobs_.pop_front(), --submitted) {
      while (submitted < std::min(jobs_.size(), kSamplesAheadPerThread * gathering_.threads)) {
        pool_.Submit(1, [this, &job = jobs_[submitted++]](size_t, int thread) { Prepare(job, preparers_[thread]); });
      }
      pool_.CollectOldest();
      Collect(jobs_.front());
    }
    WriteCollected();
    places_.clear();
    batch_bytes_ = 0;
  }

  void Prepare(Job& job, std::optional<SamplePreparer>& preparer) {
    const format::Description& description = gathering_.description;
    auto place = job.value_places.begin();
    for (SourcedValue& value : job.values) {
      if (value.unread) format::PutBytes(value.bytes, records_[*place++].data);
    }
    const format::Record& image = records_[job.image_place];
    TakeBroughtValues(BroughtValuesInBucket(image), job.values);
    const bool is_raw = SamplePreparer::ImagesWaitForValues(description.packing, description.fields);
    const uint64_t cost =
        SamplePreparer::Cost(description, job.values) + (is_raw ? Preparer::Cost(description.packing, image.data) : 0);
    const bool is_large = cost > gathering_.thread_bytes;
    const system::ByteBudget::Share share(large_samples_, is_large ? cost : 0);
    if (!preparer) preparer.emplace(description);
    try {
      format::Record record = is_raw ? preparer->Prepare(image.data, job.values)
                                     : preparer->Complete(image, PictureInBucket(image), job.values);
      if (image.original) record.original = image.original;
      record.other_fields = image.other_fields;
      record.other_flags = image.other_flags;
      job.record = EncodeForBucket(record);
      job.parsed = ParseFromBucket(job.record);
      Identify(gathering_.listing.images[job.id], job.parsed);
      job.assumed_upright = preparer->assumed_upright();
    } catch (const CorruptDataError& error) {
      job.cause = error.what();
    }
    job.values.clear();
    if (is_large) preparer.reset();
  }

  void Collect(Job& job) {
    if (job.record.empty()) {
      LeaveOut(job.id, job.cause);
    } else {
      collected_bytes_ += job.record.size();
      collected_.push_back(job.parsed);
      collected_contents_.push_back(std::move(job.record));
      if (collected_bytes_ >= std::min(kBytesToWriteAtOnce, gathering_.memory_bytes / 8)) WriteCollected();
    }
    assumed_upright_ += job.assumed_upright;
    written_(StoredBytes(gathering_.listing, {&job.id, 1}, spool_));
  }

  // Several records at a time, so that the crew can share the encoding and the writing.
  void WriteCollected() {
    shard_.Append(collected_, spool_.crew());
    collected_.clear();
    collected_contents_.clear();
    collected_bytes_ = 0;
  }

  const FieldGathering& gathering_;
  Spool& spool_;
  format::ShardWriter& shard_;
  const std::function<void(uint64_t)>& written_;
  uint64_t assumed_upright_ = 0;

  std::deque<Job> jobs_;  // the batch; a job belongs to its task until that is collected
  std::vector<SpoolPlace> places_;
  std::vector<format::Record> records_;
  uint64_t batch_bytes_ = 0;

  std::vector<format::Record> collected_;  // finished, and not yet in the shard
  std::vector<std::vector<uint8_t>> collected_contents_;
  uint64_t collected_bytes_ = 0;

  system::ByteBudget large_samples_;
  std::vector<std::optional<SamplePreparer>> preparers_;  // one for each thread
  system::ThreadPool pool_;
};

}  // namespace

uint64_t GatherWithFields(const FieldGathering& gathering, std::span<const uint32_t> ids, Spool& spool,
                          format::ShardWriter& shard, const std::function<void(uint64_t)>& written) {
  return FieldGatherer(gathering, spool, shard, written).Run(ids);
}

}  // namespace seekless::converter
