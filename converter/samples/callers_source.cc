#include "converter/samples/callers_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/fields/brought_values.h"
#include "converter/plain_text.h"
#include "converter/source/limits.h"
#include "converter/source/names.h"
#include "converter/source/whole_samples.h"
#include "format/fields.h"
#include "image/codecs/codecs.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

Field WithImpliedType(const Field& given) {
  Field field = format::MakeField(given.name, given.kind, given.names);
  if (given.kind == FieldKind::kTags && given.names.empty())
    throw UsageError(fmt::format("the field {} needs the names of its tags", Quoted(given.name)));
  if (given.kind == FieldKind::kArray) field.shape = given.shape;
  if (std::ranges::count(field.shape, kAnyLength) > 0) format::AllowAnyShape(field);
  if (given.kind == FieldKind::kArray || (given.kind == FieldKind::kMask && !given.dtype.empty()))
    field.dtype = given.dtype;
  return field;
}

// As SourceFile::other_shapes has them.
uint32_t FieldsInOtherShapes(std::span<const Field> fields, const SourceSample& sample) {
  uint32_t bits = 0;
  for (size_t number = 0; number < std::min(fields.size(), sample.values.size()); ++number) {
    const Array* const array = std::get_if<Array>(&sample.values[number]);
    if (fields[number].kind != FieldKind::kArray || array == nullptr || array->shape == fields[number].shape) continue;
    bits |= ShapeBit(number);
  }
  return bits;
}

// Not after its number, which would mean another sample in each batch that is appended.
std::string NameAfterBytes(format::Bytes file) {
  const std::optional<Codec> codec = image::SniffCodec(file);
  return fmt::format("{:016x}{}", format::Checksum(file), codec ? ExtensionOf(*codec) : "");
}

}  // namespace

CallersSource::CallersSource(SampleSource& samples, std::vector<std::string> classes, FindHolding find_holding,
                             Notice notice)
    : samples_(samples),
      folders_(std::move(classes)),
      find_holding_(std::move(find_holding)),
      notice_(std::move(notice)) {
  const SourceInfo info = samples.Describe();
  format::Description form{.classes = info.classes};
  std::ranges::transform(info.fields, std::back_inserter(form.fields), WithImpliedType);
  if (const std::string fault = format::FaultOfFields(form.fields); !fault.empty()) throw UsageError(fault);
  for (size_t label = 0; label < info.classes.size(); ++label) labels_.emplace(Composed(info.classes[label]), label);
  if (!info.classes.empty()) folders_ = info.classes;
  traits_.streamed = true;
  traits_.bytes = info.bytes;
  if (!info.version.empty()) traits_.change_stamp = info.version + format::EncodeDescription(form);
  traits_.samples = {Printable(info.name), info.classes, form.fields};
}

void CallersSource::TakeUp(const std::vector<SourceFile>& saved) {
  for (const SourceFile& file : saved) copies_[file.path].is_taken = true;
  saved_ = saved.size();
}

void CallersSource::Scan(const Visitor& visitor) {
  samples_.Start(saved_);
  for (uint64_t ordinal = saved_; std::optional<SourceSample> sample = samples_.Next(); ++ordinal) {
    SourceFile file{.key = {0, ordinal}, .kind = FileKind::kImage};
    SetClass(*sample, file);
    const std::string class_name = file.label == kNoLabel              ? file.class_name
                                   : file.label < std::ssize(folders_) ? folders_[file.label]
                                                                       : std::to_string(file.label);
    const bool has_own_path = !CleanPath(sample->path).empty();
    file.path = PathOf(*sample, class_name);
    const uint32_t other_shapes = FieldsInOtherShapes(own_.fields, *sample);
    FileContents contents = ContentsOf(std::move(*sample));
    if (contents.problem.empty()) file.other_shapes = other_shapes;
    file.bytes = contents.bytes.size() + contents.belongings.values.size();
    ChooseCopy(file, class_name, contents, has_own_path);
    if (visitor.wants(file)) visitor.take(file, std::move(contents));
  }
  copies_.clear();
  if (renamed_ == 0) return;
  notice_(
      fmt::format("paths recur, so the later samples are stored as NAME.copy2.EXT and so on ({} renamed)", renamed_));
}

void CallersSource::SetClass(const SourceSample& sample, SourceFile& file) const {
  const auto refuse = [&](const std::string& cause) {
    throw UnusableSourceError(fmt::format("sample {}{} of {} {}", file.key.ordinal,
                                          sample.path.empty() ? "" : fmt::format(" ({})", Quoted(sample.path)),
                                          own_.name, cause));
  };
  const int64_t limit = own_.classes.empty() ? kMaxUnnamedClasses : std::ssize(own_.classes);
  if (sample.label < kNoLabel || sample.label >= limit)
    refuse(fmt::format("has the label {}, which is not from 0 to {}, or -1 for none", sample.label, limit - 1));
  if (sample.problem.empty() && sample.values.size() != own_.fields.size())
    refuse(fmt::format("has {} values for {} fields", sample.values.size(), own_.fields.size()));
  file.label = static_cast<int32_t>(sample.label);
  if (sample.class_name.empty()) return;
  if (sample.label != kNoLabel) refuse("has both a label and a class name");
  if (own_.classes.empty()) {
    file.class_name = sample.class_name;
  } else if (const auto found = labels_.find(Composed(sample.class_name)); found != labels_.end()) {
    file.label = found->second;
  } else {
    refuse(fmt::format("has the class {}, which is not among its {} classes", Quoted(sample.class_name), limit));
  }
}

std::string CallersSource::PathOf(const SourceSample& sample, const std::string& class_name) const {
  std::string path = CleanPath(sample.path);
  if (path.empty()) {
    std::string folder = class_name;
    std::ranges::replace(folder, '/', '_');
    path = CleanPath(JoinPath(folder, NameAfterBytes(sample.image)));
  }
  if (path.size() > kMaxSourcePathBytes) {
    throw UnusableSourceError(
        fmt::format("the path {} in {} has over {} bytes", Quoted(path), own_.name, kMaxSourcePathBytes));
  }
  return path;
}

void CallersSource::ChooseCopy(SourceFile& file, const std::string& class_name, const FileContents& contents,
                               bool has_own_path) {
  const std::string path = file.path;
  uint32_t& first_free = copies_[path].first_free;
  for (uint32_t copy = first_free;; ++copy) {
    file.path = copy == 1 ? path : MarkedPath(path, fmt::format(".copy{}", copy));
    bool& is_taken = copies_[file.path].is_taken;
    const bool is_first_choice = copy == first_free;
    if (is_taken) {
      first_free += is_first_choice;
      continue;
    }
    const Holding holding = find_holding_({file.path, class_name, contents, has_own_path && is_first_choice});
    if (holding == Holding::kAnother) continue;
    is_taken = true;
    if (holding == Holding::kSame) file.kind = FileKind::kHeld;
    renamed_ += copy > 1 && holding == Holding::kNone;
    return;
  }
}

FileContents CallersSource::ContentsOf(SourceSample sample) const try {
  if (!sample.problem.empty()) return {.problem = std::move(sample.problem)};
  if (sample.image.size() > format::kMaxFileBytes) return {.problem = kFileTooLarge};
  std::vector<uint8_t> values = EncodeBroughtValues(own_.fields, sample.values);
  return {.bytes = std::move(sample.image), .belongings = {std::move(values)}};
} catch (const CorruptDataError& error) {
  return {.problem = error.what()};
}

}  // namespace seekless::converter
