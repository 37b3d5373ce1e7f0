#include "converter/source/whole_samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/fields.h"

namespace seekless::converter {
namespace {

// Makes the classes of a source that has none, and returns the label of each name.
std::map<std::string_view, int32_t> MakeClasses(std::span<const SourceFile> files, ListedSamples& source) {
  std::map<std::string_view, int32_t> labels;
  const SourceFile* highest = &files[0];
  for (const SourceFile& file : files) {
    if (!file.class_name.empty()) labels[file.class_name];
    if (file.label > highest->label) highest = &file;
  }
  std::vector<std::string>& classes = source.traits.classes;
  if (labels.empty()) {
    source.labels_are_numbers = true;
    classes = NumberedClasses(highest->label + 1);
  } else if (highest->label != kNoLabel) {
    throw Error(fmt::format("in {}, {} has the label {}, but others have names such as {}. Give the list of classes",
                            source.traits.name, Quoted(highest->path), highest->label, Quoted(labels.begin()->first)));
  }
  for (auto& [name, label] : labels) {
    label = static_cast<int32_t>(classes.size());
    classes.emplace_back(name);
  }
  return labels;
}

void AllowShapesOf(std::span<const SourceFile> files, std::span<Field> fields) {
  uint32_t other_shapes = 0;
  for (const SourceFile& file : files) other_shapes |= file.other_shapes;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].kind == FieldKind::kArray && (other_shapes & ShapeBit(i)) != 0) format::AllowAnyShape(fields[i]);
  }
}

}  // namespace

std::vector<std::string> NumberedClasses(int64_t count) {
  std::vector<std::string> classes(count);
  for (int64_t number = 0; number < count; ++number) classes[number] = std::to_string(number);
  return classes;
}

void AddWholeSamples(std::span<const SourceFile> files, const SampleTraits& traits, Listing& listing,
                     std::vector<ListedImage>& samples) {
  ListedSamples& source = listing.sample_sources[files[0].key.source] = {traits};
  AllowShapesOf(files, source.traits.fields);
  const auto labels = traits.classes.empty() ? MakeClasses(files, source) : std::map<std::string_view, int32_t>();
  for (const SourceFile& file : files) {
    if (file.kind == FileKind::kHeld) {
      ++listing.held_samples;
      continue;
    }
    samples.push_back({file.key, NameHash(file), file.bytes, file.path,
                       file.kind == FileKind::kUnreadable ? file.text : "",
                       file.class_name.empty() ? file.label : labels.at(file.class_name)});
  }
}

void PutWholeSamplesFirst(std::vector<ListedImage> samples, Listing& listing) {
  if (samples.empty()) return;
  listing.whole_samples = samples.size();
  samples.insert(samples.end(), std::move_iterator(listing.images.begin()), std::move_iterator(listing.images.end()));
  listing.images = std::move(samples);
  if (listing.images.front().key.source == listing.images.back().key.source) return;
  std::unordered_set<std::string_view> taken;
  std::vector<ListedImage*> repeats;
  for (ListedImage& image : listing.images) {
    if (image.problem.empty() && !taken.insert(image.path).second) repeats.push_back(&image);
  }
  for (ListedImage* image : repeats) {
    const std::string mark = fmt::format(".source{}", image->key.source + 1);
    while (taken.contains(image->path)) image->path = MarkedPath(image->path, mark);
    taken.insert(image->path);
  }
  listing.renamed_images += repeats.size();
}

}  // namespace seekless::converter
