#include "converter/fields/coco_values.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "converter/labels/class_numbers.h"
#include "converter/labels/inputs.h"
#include "converter/labels/match.h"
#include "converter/plain_text.h"
#include "converter/source/archive.h"
#include "format/fields.h"
#include "format/limits.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

using CocoImagesById = std::vector<const CocoImage*>;

class CocoValues final : public ValueSource {
 public:
  CocoValues(Field field, CocoImagesById images, TextReading reading = {})
      : ValueSource(std::move(field)), images_(std::move(images)), reading_(std::move(reading)) {}

  SourcedValue ValueOf(const ListedImage&, size_t id) const override {
    const CocoImage* const image = id < images_.size() ? images_[id] : nullptr;
    if (image == nullptr) FailInField(field(), "", "the COCO file does not list this image");
    if (!image->fault.empty()) FailInField(field(), "", image->fault);
    if (field().kind == FieldKind::kBoxes) {
      return {.bytes = format::EncodeBoxes(image->boxes), .drawn_on = image->size, .reading = reading_};
    }
    const std::string list = nlohmann::json(image->captions).dump();
    return {.bytes = {list.begin(), list.end()}};
  }

 private:
  CocoImagesById images_;
  TextReading reading_;
};

CocoImagesById MatchCocoImages(const CocoInput& input, const MatchRules& rules, const Listing& listing,
                               bool source_may_be_partial, const Notice& notice) {
  const std::vector<CocoImage>& images = input.file.images;
  LabelTable table{.matching = rules};
  for (const CocoImage& image : images) table.rows.push_back(MakeLabelRow(kNoLine, image.file_name, ""));
  const RowMatches matches = MatchRows(table, listing.images);
  if (!matches.repeats.empty()) throw Error(fmt::format("it lists {} twice", Quoted(matches.repeats[0].second->image)));
  if (!source_may_be_partial) RequireAnyMatch(table, matches, listing.images);
  if (!matches.without_image.empty()) {
    notice(fmt::format("{}: the source lacks {} of its images, such as {}", input.name, matches.without_image.size(),
                       Quoted(matches.without_image[0]->image)));
  }
  if (const uint64_t count = input.file.annotations_without_image; count > 0) {
    notice(fmt::format("{}: {} of its annotations are of images that it does not list", input.name, count));
  }
  if (const uint64_t count = input.file.empty_boxes; count > 0 && input.file.has_boxes) {
    notice(fmt::format("{}: {} of its annotations have an empty bbox, and give no box", input.name, count));
  }
  CocoImagesById by_id;
  by_id.reserve(matches.by_image.size());
  for (const LabelRow* row : matches.by_image)
    by_id.push_back(row != nullptr ? &images[row - table.rows.data()] : nullptr);
  return by_id;
}

void MergeCocoImages(const CocoImagesById& more, const char* field, CocoImagesById& all) {
  all.resize(more.size());
  for (size_t id = 0; id < more.size(); ++id) {
    if (more[id] == nullptr) continue;
    if (all[id] != nullptr) {
      throw Error(fmt::format("an earlier COCO file gives {} its {} too", Quoted(more[id]->file_name), field));
    }
    all[id] = more[id];
  }
}

// By label. The labels have gaps, whose names are empty.
void MergeCategories(const CocoFile& file, std::vector<std::string>& names) {
  for (const auto& [label, name] : file.categories) {
    if (label < 0 || label >= static_cast<int64_t>(format::kMaxFieldNames)) continue;
    names.resize(std::max<size_t>(names.size(), label + 1));
    if (!names[label].empty() && names[label] != name) {
      throw Error(fmt::format("its category {} is {}, but an earlier COCO file's is {}", label, Quoted(name),
                              Quoted(names[label])));
    }
    names[label] = name;
  }
}

CocoFile ReadCocoFile(const std::filesystem::path& path, const std::string& encoding) {
  if (const std::optional<ArchiveLocation> enclosing = FindEnclosingArchive(path);
      enclosing && !enclosing->inside.empty()) {
    std::istringstream member(ReadTextFile(path));
    return ParseCoco(member, encoding);
  }
  std::ifstream file(path, std::ios::binary);
  if (const int code = errno; !file) {
    system::RefuseUrl(path);
    system::ThrowIoError("read", path, code);
  }
  try {
    return ParseCoco(file, encoding);
  } catch (const std::ios_base::failure&) {
    system::ThrowIoError("read", path, errno);
  }
}

}  // namespace

CocoInput ReadCoco(const std::filesystem::path& path, const std::string& encoding) {
  const std::string name = Printable(path.native());
  return {name, NamingLabelFile(name, [&] { return ReadCocoFile(path, encoding); })};
}

void AddCocoValues(const std::vector<CocoInput>& inputs, const MatchRules& rules, const TextReading& reading,
                   const Listing& listing, bool source_may_be_partial, const Notice& notice, ValueSources& sources) {
  std::optional<CocoImagesById> with_boxes;
  std::optional<CocoImagesById> with_captions;
  std::vector<std::string> names;
  for (const CocoInput& input : inputs) {
    if (input.file.has_classes) continue;
    NamingLabelFile(input.name, [&] {
      const CocoImagesById images = MatchCocoImages(input, rules, listing, source_may_be_partial, notice);
      if (input.file.has_captions)
        MergeCocoImages(images, "captions", with_captions ? *with_captions : with_captions.emplace());
      if (!input.file.has_boxes) return;
      MergeCocoImages(images, "boxes", with_boxes ? *with_boxes : with_boxes.emplace());
      MergeCategories(input.file, names);
    });
  }
  if (with_boxes) {
    sources.push_back(std::make_unique<CocoValues>(format::MakeField("boxes", FieldKind::kBoxes, std::move(names)),
                                                   std::move(*with_boxes), reading));
  }
  if (with_captions) {
    sources.push_back(
        std::make_unique<CocoValues>(format::MakeField("captions", FieldKind::kJson), std::move(*with_captions)));
  }
}

std::optional<Labelling> LabelFromCoco(const std::vector<CocoInput>& inputs, const MatchRules& rules,
                                       const LabelInputs& labels, Listing& listing, const Notice& notice) {
  CocoImagesById images;
  std::vector<std::string> names;
  for (const CocoInput& input : inputs) {
    if (!input.file.has_classes) continue;
    NamingLabelFile(input.name, [&] {
      if (labels.gives_classes())
        throw Error(fmt::format("it gives classes, and so does {}. Give one", labels.labels_name));
      MergeCocoImages(MatchCocoImages(input, rules, listing, /*source_may_be_partial=*/false, notice), "class", images);
      MergeCategories(input.file, names);
    });
  }
  if (images.empty()) return {};
  std::vector<std::string> classes = names;
  for (size_t label = 0; label < classes.size(); ++label) {
    if (classes[label].empty()) classes[label] = std::to_string(label);
  }
  const ClassNumbers numbers(labels.classes.value_or(classes));
  const bool keeps_ids = numbers.classes() == classes;
  for (size_t id = 0; id < images.size(); ++id) {
    ListedImage& image = listing.images[id];
    image.label = kNoLabel;
    if (!image.problem.empty()) continue;
    const int64_t category = images[id] != nullptr ? images[id]->category.value_or(-1) : -1;
    if (images[id] != nullptr && !images[id]->fault.empty()) {
      image.problem = images[id]->fault;
    } else if (category < 0 || category >= std::ssize(names) || names[category].empty()) {
      image.problem = "the COCO file gives it none of its categories";
    } else if (const auto label = keeps_ids ? std::optional<int32_t>(category) : numbers.Find(names[category])) {
      image.label = *label;
    } else {
      throw Error(fmt::format("the COCO file's category {} is not among the {} classes of {}", Quoted(names[category]),
                              numbers.classes().size(), labels.classes_name));
    }
  }
  return Labelling{.classes = numbers.classes()};
}

}  // namespace seekless::converter
