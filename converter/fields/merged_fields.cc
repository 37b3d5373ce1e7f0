#include "converter/fields/merged_fields.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "converter/fields/brought_values.h"
#include "converter/fields/npy.h"
#include "converter/plain_text.h"
#include "converter/source/whole_samples.h"
#include "format/fields.h"
#include "format/joined_names.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

class MergedValues final : public ValueSource {
 public:
  MergedValues(Field field, std::unique_ptr<const ValueSource> given, std::vector<uint32_t> given_tag_places,
               std::map<uint32_t, BroughtField> brought)
      : ValueSource(std::move(field)),
        given_(std::move(given)),
        given_tag_places_(std::move(given_tag_places)),
        brought_(std::move(brought)) {}

  SourcedValue ValueOf(const ListedImage& image, size_t id) const override {
    if (const auto own = brought_.find(image.key.source); own != brought_.end()) return {.brought = &own->second};
    SourcedValue value = given_->ValueOf(image, id);
    MoveTags(given_tag_places_, value.bytes);
    return value;
  }

 private:
  std::unique_ptr<const ValueSource> given_;
  std::vector<uint32_t> given_tag_places_;
  std::map<uint32_t, BroughtField> brought_;  // by source
};

// One field as one source has it.
struct FieldForm {
  const Field* field;
  std::string source;  // printable
  bool has_type = true;
};

std::string DescribeForm(const Field& field) {
  const bool has_shape = field.kind == FieldKind::kArray || (field.kind != FieldKind::kTags && !field.shape.empty());
  if (!has_shape) return FieldKindName(field.kind);
  return fmt::format("{} of {} {}", FieldKindName(field.kind), field.dtype, DescribeShape(field.shape));
}

// Boxes keep their labels, so the sources must agree on what those mean.
void MergeBoxNames(const FieldForm& form, size_t fixed, std::vector<std::string>& names) {
  const std::vector<std::string>& more = form.field->names;
  names.resize(std::max(names.size(), more.size()));
  for (size_t label = 0; label < more.size(); ++label) {
    if (names[label].empty() && label >= fixed) names[label] = more[label];
    if (names[label].empty() || more[label].empty() || Composed(names[label]) == Composed(more[label])) continue;
    throw Error(fmt::format("the label {} of the field {} is {} in {}, but {} elsewhere", label, form.field->name,
                            Quoted(more[label]), form.source, Quoted(names[label])));
  }
}

// Adds the tags that `merged` lacks.
std::vector<uint32_t> PlaceTags(const FieldForm& form, Field& merged) {
  if (merged.kind != FieldKind::kTags) return {};
  const std::vector<int32_t> places = format::JoinNames(merged.names, form.field->names, form.source);
  merged.shape = {std::ssize(merged.names)};
  return {places.begin(), places.end()};
}

// With `is_fixed`, the first form is that of the pack that grows.
Field MergeForms(const std::vector<FieldForm>& forms, bool is_fixed) {
  Field merged = *forms[0].field;
  const size_t fixed_names = is_fixed ? merged.names.size() : 0;
  for (const FieldForm& form : forms) {
    const Field& field = *form.field;
    const bool are_arrays =
        field.kind == FieldKind::kArray && format::HoldsArraysLike(merged, field.dtype, field.shape);
    if (form.has_type && are_arrays && field.shape != merged.shape) {
      if (is_fixed && format::HasOneShape(merged)) {
        throw Error(
            fmt::format("the field {} is {} in {}, but {} in {}, and an append cannot change that. Make a new pack, "
                        "with both packs as its sources",
                        field.name, DescribeForm(merged), forms[0].source, DescribeForm(field), form.source));
      }
      format::AllowAnyShape(merged);
    } else if (field.kind != merged.kind || (form.has_type && DescribeForm(field) != DescribeForm(merged))) {
      throw Error(fmt::format("the field {} is {} in {}, but {} in {}", field.name, DescribeForm(*forms[0].field),
                              forms[0].source, form.has_type ? DescribeForm(field) : FieldKindName(field.kind),
                              form.source));
    }
    const bool are_numbers = field.kind == FieldKind::kInt || field.kind == FieldKind::kFloat;
    // Numbers that are appended without names can only be meant in the pack's order.
    const bool are_unnamed = is_fixed && field.names == NumberedClasses(std::ssize(field.names));
    if (are_numbers && !are_unnamed && !std::ranges::equal(field.names, merged.names, {}, Composed, Composed)) {
      const auto columns = [](const Field& one) { return Quoted(fmt::to_string(fmt::join(one.names, ","))); };
      throw Error(fmt::format(
          "the field {} has the columns {} in {}, but {} in {}. Give them the same names, in the same order",
          field.name, columns(field), form.source, columns(merged), forms[0].source));
    }
    if (field.kind == FieldKind::kBoxes) MergeBoxNames(form, fixed_names, merged.names);
    PlaceTags(form, merged);
    if (is_fixed) continue;
    if (field.kind == FieldKind::kMask && field.dtype == format::kWideMaskType) merged.dtype = field.dtype;
    if (field.from != merged.from) merged.from.clear();
  }
  return merged;
}

// In the order of the new pack.
std::vector<std::string> AllFieldNames(const ValueSources& given, const Listing& listing,
                                       const std::vector<Field>* existing) {
  std::vector<std::string> names;
  const auto add = [&](const Field& field) {
    if (std::ranges::count(names, field.name) == 0) names.push_back(field.name);
  };
  if (existing != nullptr) std::ranges::for_each(*existing, add);
  for (const auto& source : listing.sample_sources) std::ranges::for_each(source.second.traits.fields, add);
  for (const auto& values : given) add(values->field());
  if (existing != nullptr && names.size() > existing->size()) {
    throw Error(
        fmt::format("the pack has no field {}, and its samples cannot gain one by an append. Give the pack as a "
                    "source of a new one",
                    names[existing->size()]));
  }
  return names;
}

std::unique_ptr<ValueSource> MergeField(const std::string& name, std::unique_ptr<const ValueSource> given,
                                        const Listing& listing, const Field* existing) {
  std::vector<FieldForm> forms;
  if (existing != nullptr) forms.push_back({existing, "the pack"});
  const bool is_given_to_all = given && !format::ComesFromFiles(given->field());
  std::map<uint32_t, BroughtField> brought;
  for (const auto& [number, source] : listing.sample_sources) {
    if (is_given_to_all) break;
    const std::optional<size_t> place = format::FindField(source.traits.fields, name);
    if (!place) throw Error(fmt::format("{} has no field {}, and every sample needs one", source.traits.name, name));
    forms.push_back({&source.traits.fields[*place], source.traits.name});
    brought[number] = {*place};
  }
  if (given) {
    // The type of an array in files is not known yet. Each file is checked against the others' instead.
    forms.push_back({&given->field(), "the options", given->field().kind != FieldKind::kArray});
  } else if (listing.images.size() > listing.whole_samples) {
    throw Error(fmt::format(
        "{} has the field {}, and every sample needs one. Say where to find it for the other images, with {}",
        forms[0].source, name,
        internal::Option(forms[0].field->from.empty() && (name == "boxes" || name == "captions") ? "coco" : "fields")));
  }
  Field merged = MergeForms(forms, existing != nullptr);
  for (auto& [number, own] : brought) {
    const SampleTraits& traits = listing.sample_sources.at(number).traits;
    own.tag_places = PlaceTags({&traits.fields[own.number], traits.name}, merged);
  }
  std::vector<uint32_t> given_tag_places = given ? PlaceTags(forms.back(), merged) : std::vector<uint32_t>();
  return std::make_unique<MergedValues>(std::move(merged), std::move(given), std::move(given_tag_places),
                                        std::move(brought));
}

}  // namespace

ValueSources MergeFields(ValueSources given, const Listing& listing, const std::vector<Field>* existing,
                         const Notice& notice) {
  ValueSources merged;
  for (const std::string& name : AllFieldNames(given, listing, existing)) {
    const auto own = std::ranges::find_if(given, [&](const auto& one) { return one && one->field().name == name; });
    const Field* const before = existing != nullptr ? &existing->at(merged.size()) : nullptr;
    merged.push_back(MergeField(name, own != given.end() ? std::move(*own) : nullptr, listing, before));
    const std::vector<std::string>& names = merged.back()->field().names;
    if (before == nullptr || before->kind != FieldKind::kTags || names.size() == before->names.size()) continue;
    notice(fmt::format("the field {} grows from {} tags to {}, of which {} is the first new one", name,
                       before->names.size(), names.size(), Quoted(names[before->names.size()])));
  }
  return merged;
}

}  // namespace seekless::converter
