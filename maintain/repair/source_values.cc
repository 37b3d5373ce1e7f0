#include "maintain/repair/source_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/fields/merged_fields.h"
#include "converter/labels/match.h"
#include "converter/labels/splits.h"
#include "converter/labels/table_file.h"
#include "format/fields.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::maintain {

SourceValues::SourceValues(const format::Description& description, const SourceFiles& source,
                           const RepairOptions& options)
    : source_(source),
      fields_{.patterns = converter::FilePatternsOf(description),
              .reading = converter::CheckTextReading({options.encoding, options.yolo, options.boxes_on}),
              .matching = {options.encoding, converter::SplitOfSources(options.sources)}},
      labels_{.model_fields = description.fields} {
  const converter::Listing& listing = source.listing();
  const auto brings = [&](const Field& field) {
    return listing.whole_samples > 0 && std::ranges::all_of(listing.sample_sources, [&](const auto& pack) {
             return format::FindField(pack.second.traits.fields, field.name).has_value();
           });
  };
  for (const Field& field : description.fields) {
    const bool is_given =
        format::ComesFromFiles(field) || (field.from.empty() ? !options.coco.empty() : !options.labels.empty());
    if (is_given && !field.from.empty()) fields_.options.push_back({field.name, field.kind, field.from});
    if (is_given || brings(field)) continue;
    if (field.from.empty() && field.name != "boxes" && field.name != "captions") {
      throw UsageError(
          fmt::format("the field {} came from no file, so samples can only be restored from another pack", field.name));
    }
    throw UsageError(fmt::format("the field {} came from {}. To restore samples, give it with {} too", field.name,
                                 field.from.empty() ? "a COCO file" : "a table",
                                 internal::Option(field.from.empty() ? "coco" : "labels")));
  }
  for (const std::filesystem::path& file : options.coco)
    fields_.coco.push_back(converter::ReadCoco(file, options.encoding));

  std::shared_ptr<const converter::RowMatches> matches;
  const converter::WantedColumns wanted{{description.packing.image_column, ""}, fields_.TableColumns(), false, true};
  labels_.labels_name = Printable(options.labels.native());
  if (!wanted.values.empty()) {
    converter::NamingLabelFile(labels_.labels_name, [&] {
      converter::LabelTable& table = labels_.table.emplace(
          converter::ParseLabelTable(converter::ReadTextFile(options.labels), wanted, options.encoding));
      table.matching = fields_.matching;
      matches = std::make_shared<converter::RowMatches>(converter::MatchRows(table, source.listing().images));
    });
  }
  values_ = converter::MakeValueSources(fields_, labels_, matches, source.listing(), /*source_may_be_partial=*/true,
                                        [](const std::string&) {});

  if (!description.appends.empty() || listing.whole_samples > 0)
    values_ = converter::MergeFields(std::move(values_), listing, &description.fields, [](const std::string&) {});

  // Tags are stored by their place among the names, so other names would give other tags.
  const auto agree = [](const Field& field, const auto& values) {
    return field.name == values->field().name && field.kind == values->field().kind &&
           field.names == values->field().names;
  };
  if (!std::ranges::equal(description.fields, values_, agree)) {
    throw Error(
        "the table or the COCO files give other fields, tags or categories than the pack has. Give those that were "
        "packed");
  }
}

}  // namespace seekless::maintain
