#include "maintain/repair/restore.h"

#include <algorithm>
#include <utility>

#include "converter/fields/brought_values.h"
#include "converter/plain_text.h"
#include "converter/shuffle/shard_assignment.h"
#include "converter/source/names.h"
#include "seekless/text.h"

namespace seekless::maintain {
namespace {

bool IsUnlisted(const PlannedSample& sample) { return !sample.listed; }

format::Description TreatingAllAsRgb(format::Description description) {
  description.packing.treats_all_as_rgb = true;
  return description;
}

}  // namespace

Restorer::Restorer(system::FileSystem& fs, const Inventory& inventory, const RepairOptions& options, Path spool_path)
    : fs_(fs),
      inventory_(inventory),
      source_(options.sources, inventory.description(), options.on_progress,
              options.labels.empty() ? converter::SampleImages::kMainOnly : converter::SampleImages::kAll),
      values_(inventory.description(), source_, options),
      // The places of appended or merged samples do not follow from one listing.
      ids_agree_(source_.listing().images.size() == inventory.description().id_count &&
                 inventory.description().appends.empty() && source_.listing().sample_sources.empty()),
      preparer_(inventory.description()),
      lossy_description_(TreatingAllAsRgb(inventory.description())),
      spool_path_(std::move(spool_path)) {
  int32_t label = 0;
  for (const std::string& name : inventory.description().classes) labels_.emplace(converter::Composed(name), label++);
}

void Restorer::Compare(const ShardCheck& check) {
  const format::Table& table = check.expected ? *check.expected : check.scan.found;
  for (size_t i = 0; i < table.locations.size(); ++i) {
    const format::Location& location = table.locations[i];
    const std::optional<size_t> number = source_.Find(table.details[i].path);
    ++compared_;
    found_ += number.has_value();
    ids_agree_ = ids_agree_ && number == location.id && LabelOf(source_.image(location.id)) == location.label;
  }
}

void Restorer::Restore(std::vector<ShardPlan>& plans) {
  ids_agree_ = ids_agree_ && (compared_ > 0 || inventory_.manifest());
  if (ids_agree_) {
    FindPlaces();
    PlaceUnlisted(plans);
  }
  std::vector<size_t> numbers;
  std::unordered_map<size_t, std::pair<ShardPlan*, PlannedSample*>> wanted;  // by number in the source
  for (ShardPlan& plan : plans) {
    for (PlannedSample& sample : plan.samples) {
      if (sample.origin != PlannedSample::Origin::kNowhere) continue;
      const std::optional<size_t> number = source_.Find(sample.path);
      if (!sample.listed && !ids_agree_) {
        sample.why_lost = "no table lists it, and the source's ids or labels are not the pack's";
      } else if (!sample.listed && !source_.image(sample.location.id).problem.empty()) {
        // The listing shows why the converter left it out, whatever its bytes.
        plan.rejected.push_back(
            {sample.location.id, converter::kNoLabel, sample.path, source_.image(sample.location.id).problem});
      } else if (!number || !wanted.emplace(*number, std::pair(&plan, &sample)).second) {
        sample.why_lost = "it is not in the source";
      } else {
        numbers.push_back(*number);
      }
    }
  }
  for (const size_t number : std::vector(numbers)) {
    const size_t last = source_.LastCopyOf(number);
    if (wanted.at(number).second->listed && wanted.emplace(last, wanted.at(number)).second) numbers.push_back(last);
  }
  if (found_ == 0 && numbers.empty()) {
    throw Error("the source has none of the images of " + Printable(inventory_.path().native()) +
                ". Give the folder or archive as it was given to pack-imagenet");
  }

  SpoolFieldFiles(numbers);
  source_.Read(numbers, "restoring", [&](size_t number, const converter::FileContents& contents) {
    const auto [plan, sample] = wanted.at(number);
    if (sample->origin != PlannedSample::Origin::kNowhere) return;
    const format::Packing& packing = inventory_.description().packing;
    const bool may_be_lossy = sample->listed && (packing.tile || packing.max_short_side > 0);
    if (Spool(*sample, number, contents, preparer_) ||
        (may_be_lossy && Spool(*sample, number, contents, lossy_preparer_))) {
      plan->changed = true;
    } else if (!sample->listed && contents.problem.empty()) {
      // The converter would have rejected it too.
      plan->rejected.push_back(
          {sample->location.id, sample->location.label, sample->path, std::exchange(sample->why_lost, {})});
    }
  });
  for (ShardPlan& plan : plans) {
    std::erase_if(plan.samples, [](const PlannedSample& sample) {
      return sample.origin == PlannedSample::Origin::kNowhere && sample.why_lost.empty();
    });
  }
}

int32_t Restorer::LabelOf(const converter::ListedImage& image) const {
  if (image.class_file != converter::ClassFile::kNone)
    return image.class_number < std::ssize(labels_) ? image.class_number : converter::kNoLabel;
  const auto found = labels_.find(converter::Composed(converter::TopFolder(image.path)));
  return found != labels_.end() ? found->second : converter::kNoLabel;
}

void Restorer::FindPlaces() {
  const format::Description& description = inventory_.description();
  const converter::ShardAssignment assignment =
      description.packing.keep_order
          ? converter::ShardAssignment::InOrder(description.shard_count, source_.listing())
          : converter::ShardAssignment::Shuffled(description.shard_count, description.packing.seed);
  const std::vector<std::vector<uint32_t>> shards = assignment.Distribute(source_.listing());
  places_.resize(description.id_count);
  for (uint32_t shard = 0; shard < shards.size(); ++shard) {
    for (uint32_t order = 0; order < shards[shard].size(); ++order) places_[shards[shard][order]] = {shard, order};
  }
}

// Names the unlisted samples after the source, and moves them, and the holes whose table is gone, to the shard in which
// the converter put them.
void Restorer::PlaceUnlisted(std::vector<ShardPlan>& plans) const {
  std::vector<PlannedSample> unlisted;
  std::vector<format::Hole> rejected;
  for (ShardPlan& plan : plans) {
    if (!plan.had_table) {
      for (format::Hole& hole : std::exchange(plan.rejected, {})) rejected.push_back(std::move(hole));
    }
    std::copy_if(plan.samples.begin(), plan.samples.end(), std::back_inserter(unlisted), IsUnlisted);
    plan.changed |= std::erase_if(plan.samples, IsUnlisted) > 0;
  }
  for (PlannedSample& sample : unlisted) {
    const converter::ListedImage& image = source_.image(sample.location.id);
    sample.path = image.path;
    sample.location.label = LabelOf(image);
    ShardPlan& plan = plans.at(places_[sample.location.id].shard);
    plan.changed = true;
    plan.samples.push_back(std::move(sample));
  }
  for (format::Hole& hole : rejected) {
    ShardPlan& plan = plans.at(places_[hole.id].shard);
    plan.changed = true;
    plan.rejected.push_back(std::move(hole));
  }
}

void Restorer::SpoolFieldFiles(std::span<const size_t> numbers) {
  std::map<converter::FileKey, uint64_t> files;
  for (const size_t number : numbers) {
    for (const std::optional<converter::FieldFile>& file : source_.image(number).field_files) {
      if (file) files[file->key] = file->bytes;
    }
  }
  source_.Read(files, "reading fields", [&](converter::FileKey key, const converter::FileContents& contents) {
    field_files_[key] = {AppendToSpool(contents.bytes), contents.bytes.size(), contents.problem};
  });
}

std::vector<converter::SourcedValue> Restorer::ReadValues(size_t number) const {
  std::vector<converter::SourcedValue> values = values_.Of(number);
  for (size_t i = 0; i < values.size(); ++i) {
    converter::SourcedValue& value = values[i];
    if (!value.unread) continue;
    const SpooledFile& file = field_files_.at(value.unread->key);
    if (!file.problem.empty()) converter::FailInField(inventory_.description().fields[i], value.origin, file.problem);
    value.bytes = system::ReadExactly(*spool_, file.offset, file.bytes);
  }
  return values;
}

uint64_t Restorer::AppendToSpool(format::Bytes bytes) {
  if (!spool_) {
    fs_.Remove(spool_path_);
    spool_ = fs_.Open(spool_path_, system::Access::kCreate);
  }
  spool_->WriteAt(spool_bytes_, bytes);
  return std::exchange(spool_bytes_, spool_bytes_ + bytes.size());
}

bool Restorer::Spool(PlannedSample& sample, size_t number, const converter::FileContents& contents,
                     converter::SamplePreparer& preparer) {
  if (!contents.problem.empty()) {
    sample.why_lost = "the source's file cannot be read: " + contents.problem;
    return false;
  }
  format::Record record;
  try {
    std::vector<converter::SourcedValue> values = ReadValues(number);
    converter::TakeBroughtValues(contents.belongings.values, values);
    record = preparer.Prepare(contents.bytes, values);
    contents.belongings.AttachTo(record);
  } catch (const CorruptDataError& error) {
    sample.why_lost = (sample.listed ? "the source's file has changed: " : "") + std::string(error.what());
    return false;
  }
  record.id = sample.location.id;
  record.label = sample.location.label;
  record.path = sample.path;
  encoded_.clear();
  format::EncodeRecord(record, inventory_.description().lineage, encoded_);
  if (sample.listed && format::RecordChecksum(encoded_) != sample.location.checksum) {
    sample.why_lost =
        !inventory_.description().fields.empty() ? "the source's file or a field has changed, or this build of "
                                                   "Seekless encodes it differently from the one that packed it"
        : record.original || record.compressed ? "the source's file has changed, or this build of Seekless encodes it "
                                                 "differently from the one that packed it"
                                               : "the source's file has changed";
    return false;
  }

  sample.location.bytes = encoded_.size();
  sample.location.checksum = format::RecordChecksum(encoded_);
  sample.origin = PlannedSample::Origin::kSpool;
  sample.origin_offset = AppendToSpool(encoded_);
  return true;
}

}  // namespace seekless::maintain
