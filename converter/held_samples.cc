#include "converter/held_samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "converter/fields/brought_values.h"
#include "converter/plain_text.h"
#include "converter/samples/pack_source.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

// A table or a COCO file need cover only the new images, so a value may be missing.
std::optional<SourcedValue> ValueIfGiven(const ValueSource& values, const ListedImage& image, size_t place) try {
  return values.ValueOf(image, place);
} catch (const CorruptDataError&) {
  return {};
}

std::string DescribeOtherClass(const std::string& held, const std::string& given) {
  return fmt::format("{}, where the source gives it {}", held.empty() ? "no class" : "the class " + Quoted(held),
                     Quoted(given));
}

}  // namespace

HeldSamples::HeldSamples(const GrowingPack& pack, ListingProgress progress)
    : pack_(pack), progress_(std::move(progress)), comparer_(pack.description()) {}

void HeldSamples::PassOver(Listing& listing) {
  for (size_t place = 0; place < listing.images.size(); ++place) {
    ListedImage& image = listing.images[place];
    const std::optional<uint32_t> position = pack_.Find(image.path);
    // A file that cannot be packed stays that, even if the pack has another of its name.
    if (!image.problem.empty() && !IsWholeSample(listing, image)) continue;
    image.is_passed_over = position || pack_.HasLost(image.path);
    if (!position || !image.problem.empty()) continue;
    listed_.emplace_back(place, *position);
    NoteInSource(*position);
  }
}

void HeldSamples::RequireSame(const Listing& listing, const ValueSources& values, const Sources& sources,
                              const std::vector<std::string>& classes) {
  struct Pending {
    size_t place = 0;
    uint32_t position = 0;
    StoredPicture picture;
    size_t field = 0;
  };
  std::map<FileKey, Pending> images;
  std::vector<uint32_t> positions;
  for (const auto& [place, position] : listed_) {
    const ListedImage& image = listing.images[place];
    if (image.label != kNoLabel && image.label != pack_.index().labels()[position]) {
      Refuse(position, image.path, DescribeOtherClass(ClassAt(position), classes.at(image.label)));
    }
    images[image.key] = {place, position};
    positions.push_back(position);
  }
  if (images.empty()) return;
  std::ranges::sort(positions);
  ReadRecords(positions);

  const auto require_same_value = [&](const Pending& one, const SourcedValue& value) {
    if (comparer_.IsSame(records_[one.position], one.picture, one.field, value)) return;
    RefuseValue(one.position, listing.images[one.place].path, one.field);
  };
  std::multimap<FileKey, Pending> field_files;
  uint64_t compared = 0;
  const auto compare_image = [&](const SourceFile& file, const FileContents& contents) {
    if (!contents.problem.empty()) return;
    Pending one = images.at(file.key);
    const ListedImage& image = listing.images[one.place];
    if (contents.SourceFile() != records_[one.position].file) Refuse(one.position, image.path, "other bytes");
    if (!values.empty()) one.picture = StoredPicture::Of(contents.bytes);
    for (; one.field < values.size(); ++one.field) {
      std::optional<SourcedValue> value = ValueIfGiven(*values[one.field], image, one.place);
      if (!value) continue;
      TakeBroughtValues(contents.belongings.values, {&*value, 1});
      if (value->unread) {
        field_files.emplace(value->unread->key, one);
      } else {
        require_same_value(one, *value);
      }
    }
    progress_(++compared);
  };
  const auto compare_field_file = [&](const SourceFile& file, const FileContents& contents) {
    for (auto [entry, end] = field_files.equal_range(file.key); entry != end && contents.problem.empty(); ++entry) {
      const Pending& one = entry->second;
      SourcedValue value = values[one.field]->ValueOf(listing.images[one.place], one.place);
      value.bytes = contents.bytes;
      require_same_value(one, value);
    }
    progress_(compared);
  };
  for (const auto& source : sources) {
    source->Scan({.wants = [&](const SourceFile& file) { return images.contains(file.key); }, .take = compare_image});
  }
  if (field_files.empty()) return;
  for (const auto& source : sources) {
    source->Scan(
        {.wants = [&](const SourceFile& file) { return field_files.contains(file.key); }, .take = compare_field_file});
  }
}

Holding HeldSamples::Compare(const GivenSample& sample, const ValueSources& value_sources, bool keeps_its_class) {
  const std::optional<uint32_t> found = pack_.Find(sample.path);
  if (!found) return pack_.HasLost(sample.path) ? Holding::kSame : Holding::kNone;
  const uint32_t position = *found;
  if (records_.empty()) {
    std::vector<uint32_t> all(pack_.index().size());
    std::iota(all.begin(), all.end(), 0);
    ReadRecords(all);
  }
  const FileContents& contents = sample.contents;
  if (!contents.problem.empty()) return Holding::kSame;
  const bool has_other_bytes = contents.SourceFile() != records_[position].file;
  const bool has_other_class =
      keeps_its_class && !sample.class_name.empty() && Composed(sample.class_name) != Composed(ClassAt(position));
  if ((has_other_bytes || has_other_class) && !sample.is_known_by_path) return Holding::kAnother;
  if (has_other_bytes) Refuse(position, sample.path, "other bytes");
  if (has_other_class) Refuse(position, sample.path, DescribeOtherClass(ClassAt(position), sample.class_name));

  std::vector<SourcedValue> values = ValuesOf(value_sources, ListedImage(), 0);
  TakeBroughtValues(contents.belongings.values, values);
  const StoredPicture picture = values.empty() ? StoredPicture() : StoredPicture::Of(contents.bytes);
  std::optional<size_t> changed;
  for (size_t field = 0; field < values.size(); ++field) {
    if (comparer_.IsSame(records_[position], picture, field, values[field])) continue;
    // One image often has several captions or questions, each in a sample of its own.
    if (internal::About(pack_.description().fields[field].kind).is_text() || !sample.is_known_by_path)
      return Holding::kAnother;
    changed = changed.value_or(field);
  }
  if (changed) RefuseValue(position, sample.path, *changed);
  NoteInSource(position);
  return Holding::kSame;
}

void HeldSamples::TakeUp(const std::string& path) {
  if (const std::optional<uint32_t> position = pack_.Find(path)) NoteInSource(*position);
}

void HeldSamples::ReadRecords(const std::vector<uint32_t>& positions) {
  records_.resize(pack_.index().size());
  RecordSweep sweep(pack_.index());
  for (const uint32_t position : positions) {
    sweep.Read(position, [&](const format::Record& record) { records_[position] = comparer_.Summarize(record); });
    progress_(0);
  }
}

std::string HeldSamples::ClassAt(uint32_t position) const {
  const int32_t label = pack_.index().labels()[position];
  return label == kNoLabel ? "" : pack_.description().classes[label];
}

void HeldSamples::NoteInSource(uint32_t position) {
  is_in_source_.resize(pack_.index().size());
  is_in_source_[position] = true;
}

void HeldSamples::Refuse(uint32_t position, const std::string& path, const std::string& difference) const {
  throw UnusableSourceError(fmt::format(
      "{} has {} already, as sample {}, but with {}. An append changes no sample, so nothing was added. To take in "
      "corrections, pack everything anew, or give the pack as the source of a new one with {}. To keep the pack's "
      "sample, leave this one out of the source",
      pack_.name(), Quoted(path), pack_.index().ids()[position], difference, internal::Option("labels")));
}

void HeldSamples::RefuseValue(uint32_t position, const std::string& path, size_t field) const {
  Refuse(position, path, "another value in the field " + pack_.description().fields[field].name);
}

}  // namespace seekless::converter
