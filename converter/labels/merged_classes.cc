#include "converter/labels/merged_classes.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "converter/plain_text.h"
#include "converter/source/whole_samples.h"
#include "format/joined_names.h"
#include "format/limits.h"

namespace seekless::converter {
namespace {

using ClassNames = std::vector<std::string>;

// The place of each of the group's classes. One that `classes` lacks is added at its end.
std::vector<int32_t> PlaceClasses(const LabelledImages& group, ClassNames& classes) {
  std::vector<int32_t> places(group.classes.size());
  if (group.are_numbers) {
    std::iota(places.begin(), places.end(), 0);
    while (classes.size() < places.size()) classes.push_back(group.classes[classes.size()]);
  } else {
    places = format::JoinNames(classes, group.classes, group.name);
  }
  if (classes.size() > format::kMaxClasses) throw Error("the sources have more classes than a pack can");
  return places;
}

void Relabel(const LabelledImages& group, const std::vector<int32_t>& places) {
  for (ListedImage& image : group.images) {
    if (image.label != kNoLabel) image.label = places.at(image.label);
  }
}

// As Relabel, where the list may not grow. A class without images need not be in it.
void RelabelWithin(const LabelledImages& group, const ClassNames& classes, const std::string& classes_name) {
  ClassNames extended = classes;
  const std::vector<int32_t> places = PlaceClasses(group, extended);
  for (ListedImage& image : group.images) {
    if (image.label == kNoLabel) continue;
    const int32_t own = std::exchange(image.label, places.at(image.label));
    if (image.label < std::ssize(classes)) continue;
    image.label = kNoLabel;
    if (!image.problem.empty()) continue;
    throw Error(fmt::format("the {} {} of {} in {} is not among the {} classes of {}",
                            group.are_numbers ? "label" : "class", Quoted(group.classes[own]), Quoted(image.path),
                            group.name, classes.size(), classes_name));
  }
}

bool AreNumbered(const ClassNames& classes) { return classes == NumberedClasses(std::ssize(classes)); }

bool HasLabels(const LabelledImages& group) {
  return std::ranges::any_of(group.images, [](const ListedImage& image) { return image.label != kNoLabel; });
}

}  // namespace

ClassNames MergeClasses(std::span<const LabelledImages> groups, const std::optional<ClassNames>& given,
                        const std::string& given_name, const Notice& notice) {
  if (const auto without = std::ranges::find_if_not(groups, HasLabels);
      without != groups.end() && std::ranges::any_of(groups, HasLabels)) {
    notice(fmt::format("the images of {} have no labels, so they get the label -1, while the other images keep theirs",
                       without->name));
  }
  if (given) {
    const std::unordered_set<std::string_view> given_names(given->begin(), given->end());
    for (LabelledImages group : groups) {
      // A pack does not say that its names were made up. A list without any of them can only be meant to name them.
      const auto is_given = [&](const std::string& name) { return given_names.contains(name); };
      group.are_numbers |= AreNumbered(group.classes) && std::ranges::none_of(group.classes, is_given);
      RelabelWithin(group, *given, given_name);
    }
    return *given;
  }
  ClassNames classes;
  for (LabelledImages group : groups) {
    group.are_numbers = false;
    Relabel(group, PlaceClasses(group, classes));
  }
  return classes;
}

void ExtendClasses(const LabelledImages& group, ClassNames& classes, const Notice& notice) {
  if (group.are_numbers && !AreNumbered(classes)) {
    if (HasLabels(group)) notice("the source's numbers are taken as the pack's labels, and not as names of classes");
    return RelabelWithin(group, classes, "the pack");
  }
  const size_t before = classes.size();
  Relabel(group, PlaceClasses(group, classes));
  if (classes.size() == before) return;
  const size_t more = classes.size() - before - 1;
  notice(fmt::format("the new class {} gets the label {}{}", Quoted(classes[before]), before,
                     more > 0 ? fmt::format(", and {} more the next ones", more) : ""));
}

}  // namespace seekless::converter
