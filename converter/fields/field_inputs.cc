#include "converter/fields/field_inputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/advice.h"
#include "converter/encoding.h"
#include "converter/fields/file_values.h"
#include "converter/fields/table_values.h"
#include "converter/labels/splits.h"
#include "converter/plain_text.h"
#include "format/fields.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

bool NamesFiles(const FieldOption& field) { return format::ComesFromFiles({.from = field.from}); }

void CheckOrigin(const FieldOption& field, const ConvertOptions& options) {
  const auto refuse = [&](const std::string& cause) {
    throw UsageError(fmt::format("the {} field {} {}", FieldKindName(field.kind), field.name, cause));
  };
  if (NamesFiles(field)) {
    if (field.kind == FieldKind::kTags) refuse("must come from a table, which gives all the tags' names at once");
    if (Pattern(field.from).has_any_extension()) refuse("needs a pattern with exactly one *");
    return;
  }
  if (!internal::About(field.kind).fits_a_cell()) refuse("must come from files: give a pattern with a *, in quotes");
  if (options.labels.empty()) {
    refuse(fmt::format("names a column, so it needs a table as {}. For files, give a pattern with a *, in quotes",
                       internal::Option("labels")));
  }
  const std::vector<std::string> columns = ColumnsOf(field);
  if (std::ranges::count(columns, "") > 0) refuse("names an empty column");
  if (internal::About(field.kind).is_text() && columns.size() > 1)
    refuse("can come from one column only. If its heading has a comma, give its number");
}

// Null if the pack that gives the classes has no such field, or no pack does.
const Field* ModelOf(const std::string& name, FieldKind kind, const LabelInputs& labels) {
  const std::optional<size_t> place = format::FindField(labels.model_fields, name);
  return place && labels.model_fields[*place].kind == kind ? &labels.model_fields[*place] : nullptr;
}

}  // namespace

std::vector<std::string> FieldInputs::TableColumns() const {
  std::vector<std::string> columns;
  for (const FieldOption& field : options) {
    if (!NamesFiles(field)) std::ranges::move(ColumnsOf(field), std::back_inserter(columns));
  }
  return columns;
}

format::Digest FieldInputs::CocoDigest() const {
  format::Digester digester;
  const auto add = [&](const std::string& text) { digester.Update(format::AsBytes({text.c_str(), text.size() + 1})); };
  for (const CocoInput& input : coco) {
    for (const auto& [label, name] : input.file.categories) add(fmt::format("{} {}", label, name));
    for (const CocoImage& image : input.file.images) {
      const Size size = image.size.value_or(Size());
      add(fmt::format("{} {} {} {}", image.file_name, size.width, size.height, image.fault));
      if (input.file.has_classes) add(std::to_string(image.category.value_or(-1)));
      digester.Update(format::EncodeBoxes(image.boxes));
      for (const std::string& caption : image.captions) add(caption);
    }
  }
  return digester.Finish();
}

TextReading CheckTextReading(TextReading reading) {
  TextDecoder(reading.encoding).Decode("");  // which refuses an unknown encoding
  RequireChoice("yolo", reading.yolo, {"polygon", "pose", "prediction"});
  RequireChoice("boxes_on", reading.boxes_on, {"stored", "upright"});
  return reading;
}

FieldInputs CheckFieldOptions(const ConvertOptions& options) {
  std::vector<Field> named;
  named.reserve(options.fields.size());
  for (const FieldOption& field : options.fields) named.push_back(format::MakeField(field.name, FieldKind::kText));
  if (const std::string fault = format::FaultOfFields(named); !fault.empty()) throw UsageError(fault);
  FieldInputs inputs{.options = options.fields,
                     .reading = CheckTextReading({options.encoding, options.yolo, options.boxes_on}),
                     .matching = {options.encoding, options.accept_layout ? "" : SplitOfSources(options.sources)},
                     .accepts_layout = options.accept_layout};
  if (!options.images.empty()) inputs.patterns.images.emplace(options.images);
  for (const FieldOption& field : options.fields) {
    CheckOrigin(field, options);
    if (NamesFiles(field)) inputs.patterns.files.emplace_back(field.from);
  }
  return inputs;
}

FilePatterns FilePatternsOf(const format::Description& description) {
  FilePatterns patterns;
  if (!description.packing.images.empty()) patterns.images.emplace(description.packing.images);
  for (const Field& field : description.fields) {
    if (format::ComesFromFiles(field)) patterns.files.emplace_back(field.from);
  }
  return patterns;
}

void CheckPatterns(const FieldInputs& inputs, const Listing& listing, const Notice& notice) {
  const FilePatterns& patterns = inputs.patterns;
  if ((patterns.images || !patterns.files.empty()) && listing.whole_samples == listing.images.size() &&
      listing.whole_samples > 0 && listing.unselected_images == 0) {
    throw UsageError("a pattern chooses among the files of folders and archives, and cannot apply to a pack's samples");
  }
  const bool has_images = std::any_of(listing.images.begin() + static_cast<ptrdiff_t>(listing.whole_samples),
                                      listing.images.end(), [](const auto& image) { return image.problem.empty(); });
  if (patterns.images && listing.unselected_images > 0) {
    const std::string option = fmt::format("{} {}", internal::Option("images"), Quoted(patterns.images->text()));
    if (!has_images) {
      throw Error(
          fmt::format("no image fits {}. The source's paths look like {}", option, Quoted(listing.unselected_example)));
    }
    // Files of fields that are left over show that those images are samples too.
    if (!listing.unselected_by_extension.empty() &&
        std::ranges::any_of(listing.pattern_files, [](const PatternFiles& files) { return files.without_image > 0; })) {
      LayoutDoubts(inputs.accepts_layout, notice)(fmt::format(
          "{} is passed over, because only its extension does not fit {}. For any extension, give {}",
          Quoted(listing.unselected_by_extension), option, ImagesAdvice(patterns.images->WithAnyExtension().text())));
    }
    notice(fmt::format("{} of the source's images, such as {}, do not fit {} and are not packed",
                       listing.unselected_images, Quoted(listing.unselected_example), option));
  }
  size_t pattern = 0;
  for (const FieldOption& field : inputs.options) {
    if (!NamesFiles(field)) continue;
    const Pattern& files = patterns.files[pattern];
    const PatternFiles& found = listing.pattern_files.at(pattern++);
    const std::string what = fmt::format("the pattern {} of the field {}", Quoted(files.text()), field.name);
    if (!has_images && found.matching > 0) {
      throw Error(fmt::format("no image is left as a sample, beside the files that fit {}", what));
    }
    if (has_images && found.matching == found.without_image) {
      const std::string& image = listing.images.at(listing.whole_samples).path;
      throw Error(fmt::format("{} gives no image a file: {} would have {}{}", what, Quoted(image),
                              Quoted(files.Fill(patterns.StarOf(image))),
                              found.matching == 0
                                  ? ", and no file of the source fits the pattern at all"
                                  : fmt::format(", but the source's files look like {}. The * stands for what it "
                                                "matches in {}, which may end in .* for any extension",
                                                Quoted(found.example), internal::Option("images"))));
    }
    if (found.without_image > 0) {
      notice(fmt::format("{} of the files that fit {} belong to no image, such as {}", found.without_image, what,
                         Quoted(found.example)));
    }
  }
}

ValueSources MakeValueSources(const FieldInputs& inputs, const LabelInputs& labels,
                              const std::shared_ptr<const RowMatches>& matches, const Listing& listing,
                              bool source_may_be_partial, const Notice& notice) {
  ValueSources sources;
  size_t pattern = 0;
  size_t column = 0;
  for (const FieldOption& field : inputs.options) {
    if (NamesFiles(field)) {
      sources.push_back(ValuesFromFiles(field, inputs.patterns, pattern++, inputs.reading));
      continue;
    }
    sources.push_back(NamingLabelFile(labels.labels_name, [&] {
      return ValuesFromTable(field, labels.table.value(), column, matches, notice,
                             ModelOf(field.name, field.kind, labels));
    }));
    column += ColumnsOf(field).size();
  }
  AddCocoValues(inputs.coco, inputs.matching, inputs.reading, listing, source_may_be_partial, notice, sources);
  return sources;
}

void RequireNamesOfModel(const std::vector<Field>& fields, const LabelInputs& labels) {
  for (const Field& field : fields) {
    const Field* const model = ModelOf(field.name, field.kind, labels);
    if (model == nullptr) continue;
    for (size_t place = 0; place < std::max(field.names.size(), model->names.size()); ++place) {
      const auto name_in = [&](const Field& one) { return place < one.names.size() ? Composed(one.names[place]) : ""; };
      const std::string own = name_in(field);
      const std::string other = name_in(*model);
      // A COCO file need not name the categories that it does not use.
      if (own == other || (field.kind == FieldKind::kBoxes && (own.empty() || other.empty()))) continue;
      throw Error(
          fmt::format("place {} of the field {} is {} here, but {} in {}. Give both the same names, in one order",
                      place, field.name, Quoted(own), Quoted(other), labels.classes_name));
    }
  }
}

}  // namespace seekless::converter
