#include "converter/fields/file_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "converter/fields/npy.h"
#include "converter/fields/yolo.h"
#include "format/fields.h"
#include "image/codecs/mask.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

constexpr size_t kProbedFiles = 16;

class FileValues final : public ValueSource {
 public:
  FileValues(Field field, const FilePatterns& patterns, size_t pattern, TextReading reading)
      : ValueSource(std::move(field)), patterns_(patterns), pattern_(pattern), reading_(std::move(reading)) {}

  SourcedValue ValueOf(const ListedImage& image, size_t) const override {
    SourcedValue value{.is_file = true,
                       .unread = image.field_files.at(pattern_),
                       .origin = patterns_.files[pattern_].Fill(patterns_.StarOf(image.path)),
                       .reading = reading_};
    // In YOLO's form, an image without objects need have no file.
    if (!value.unread && field().kind != FieldKind::kBoxes) FailInField(field(), value.origin, "there is no such file");
    return value;
  }

 private:
  const FilePatterns& patterns_;
  size_t pattern_;
  TextReading reading_;
};

// What one file shows of its field.
struct ProbedFile {
  SourcedValue value;
  std::string fault = "it could not be read";
  std::pair<std::string, std::vector<int64_t>> type;  // the dtype and the shape
};
using ProbedFiles = std::map<FileKey, ProbedFile>;

// Those that an archive has first, so that little of it is read.
ProbedFiles ChooseFilesToProbe(const ValueSource& values, const Listing& listing) {
  ProbedFiles files;
  for (size_t id = 0; id < listing.images.size(); ++id) {
    if (!listing.images[id].problem.empty()) continue;
    const SourcedValue value = values.ValueOf(listing.images[id], id);
    if (value.unread) files[value.unread->key].value = value;
    if (files.size() > kProbedFiles) files.erase(std::prev(files.end()));
  }
  return files;
}

// Arrays of other shapes may come late. So this adds files of other lengths, and, where that is cheap, some from all
// over the source, since an array and its transpose are equally long.
void AddArraysToProbe(const ValueSource& values, const Listing& listing, const Sources& sources, ProbedFiles& files) {
  constexpr size_t kSpreadFiles = 64;
  std::set<uint64_t> lengths;
  for (const auto& [key, file] : files) lengths.insert(file.value.unread.value().bytes);
  const size_t most_lengths = lengths.size() + kProbedFiles / 2;
  const size_t stride = listing.images.size() / kSpreadFiles + 1;
  for (size_t id = 0; id < listing.images.size(); ++id) {
    if (!listing.images[id].problem.empty()) continue;
    const SourcedValue value = values.ValueOf(listing.images[id], id);
    if (!value.unread) continue;
    const bool is_spread = id % stride == 0 && !sources[value.unread->key.source]->traits().streamed;
    if (is_spread || (lengths.size() < most_lengths && lengths.insert(value.unread->bytes).second)) {
      files[value.unread->key].value = value;
    }
  }
}

void Probe(const Field& field, const FileContents& contents, ProbedFile& file) try {
  file.fault = contents.problem;
  if (!file.fault.empty()) return;
  if (field.kind == FieldKind::kBoxes) {
    ParseYolo(format::AsText(contents.bytes), file.value.reading, file.value.origin);
  } else if (field.kind == FieldKind::kArray) {
    Array array = ParseNpy(contents.bytes);
    file.type = {std::move(array.dtype), std::move(array.shape)};
  } else {
    image::PlaneBuffer buffer;
    file.type.first = image::DecodeMask(contents.bytes, buffer).channels > 1 ? format::kWideMaskType : field.dtype;
  }
} catch (const CorruptDataError& error) {
  file.fault = error.what();
}

void ReadFilesToProbe(const Field& field, const Sources& sources, ProbedFiles& files) {
  struct AllRead {};  // ends a scan, which would otherwise go through the whole archive
  for (uint32_t source = 0; source < sources.size(); ++source) {
    auto left = std::ranges::count_if(files, [&](const auto& entry) { return entry.first.source == source; });
    if (left == 0) continue;
    try {
      sources[source]->Scan({.wants = [&](const SourceFile& file) { return files.contains(file.key); },
                             .take =
                                 [&](const SourceFile& file, const FileContents& contents) {
                                   Probe(field, contents, files.at(file.key));
                                   if (--left == 0) throw AllRead();
                                 }});
    } catch (const AllRead&) {
      continue;
    }
  }
}

// An array has the commonest type and number of axes, and a mask the widest type.
void ChooseType(const ProbedFiles& files, Field& field) {
  size_t best = 0;
  for (const auto& [key, file] : files) {
    if (!file.fault.empty()) continue;
    const auto& type = file.type;
    const size_t score =
        field.kind == FieldKind::kMask
            ? format::DtypeBytes(type.first)
            : std::ranges::count_if(files, [&](const auto& other) {
                return other.second.type.first == type.first && other.second.type.second.size() == type.second.size();
              });
    if (score <= best) continue;
    best = score;
    std::tie(field.dtype, field.shape) = type;
  }
  for (const auto& [key, file] : files) {
    const auto& [dtype, shape] = file.type;
    if (format::HoldsArraysLike(field, dtype, shape) && shape != field.shape) format::AllowAnyShape(field);
  }
  if (best > 0) return;
  const ProbedFile& first = files.begin()->second;
  throw Error(fmt::format("none of the first files of the field {} can be packed. {}: {}", field.name,
                          Printable(first.value.origin), first.fault));
}

}  // namespace

std::unique_ptr<ValueSource> ValuesFromFiles(const FieldOption& option, const FilePatterns& patterns, size_t pattern,
                                             const TextReading& reading) {
  Field field = format::MakeField(option.name, option.kind);
  field.from = patterns.files[pattern].text();
  if (option.kind == FieldKind::kArray) field.dtype = "uint8";  // until its files say otherwise
  return std::make_unique<FileValues>(std::move(field), patterns, pattern, reading);
}

void FindTypesInFiles(const ValueSources& values, const Listing& listing, const Sources& sources,
                      std::vector<Field>& fields) {
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool has_type = fields[i].kind == FieldKind::kArray || fields[i].kind == FieldKind::kMask;
    if (!has_type && (fields[i].kind != FieldKind::kBoxes || !format::ComesFromFiles(fields[i]))) continue;
    ProbedFiles files = ChooseFilesToProbe(*values[i], listing);
    if (files.empty()) continue;
    if (fields[i].kind == FieldKind::kArray) AddArraysToProbe(*values[i], listing, sources, files);
    ReadFilesToProbe(fields[i], sources, files);
    if (has_type) ChooseType(files, fields[i]);
  }
}

}  // namespace seekless::converter
