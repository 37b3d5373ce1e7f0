#include "converter/labels/merged_classes.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "converter/plain_text.h"
#include "converter/source/whole_samples.h"
#include "format/limits.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

using ClassNames = std::vector<std::string>;

// Two classes may have one name, as ImageNet's two cranes do. Only their places then tell them apart.
constexpr int32_t kSeveralLabels = -2;

std::unordered_map<std::string, int32_t> LabelsByName(const ClassNames& classes) {
  std::unordered_map<std::string, int32_t> labels;
  for (size_t label = 0; label < classes.size(); ++label) {
    const auto [entry, is_new] = labels.emplace(Composed(classes[label]), label);
    if (!is_new) entry->second = kSeveralLabels;
  }
  return labels;
}

// The place of each of the group's classes. One that `classes` lacks is added at its end.
std::vector<int32_t> PlaceClasses(const LabelledImages& group, ClassNames& classes) {
  std::vector<int32_t> places(group.classes.size());
  std::iota(places.begin(), places.end(), 0);
  const auto known = LabelsByName(classes);
  const auto own = LabelsByName(group.classes);
  for (size_t label = 0; label < places.size(); ++label) {
    const std::string& name = group.classes[label];
    if (label < classes.size() && (group.are_numbers || classes[label] == name)) continue;
    const auto found = group.are_numbers ? known.end() : known.find(Composed(name));
    if (found == known.end()) {
      places[label] = static_cast<int32_t>(classes.size());
      classes.push_back(name);
    } else if ((places[label] = found->second) == kSeveralLabels || own.at(found->first) == kSeveralLabels) {
      throw Error(fmt::format("the class {} of {} cannot be matched, because two classes have that name", Quoted(name),
                              group.name));
    }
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
    notice(fmt::format("the images of {} have no labels, so theirs are -1 beside the others'", without->name));
  }
  if (given) {
    for (LabelledImages group : groups) {
      // A pack does not say that its names were made up. A list without any of them can only be meant to name them.
      const auto labels = LabelsByName(*given);
      const auto is_given = [&](const std::string& name) { return labels.contains(name); };
      group.are_numbers |= AreNumbered(group.classes) && std::ranges::none_of(group.classes, is_given);
      RelabelWithin(group, *given, given_name);
    }
    return *given;
  }
  ClassNames classes;
  std::vector<LabelledImages> by_name(groups.begin(), groups.end());
  for (LabelledImages& group : by_name) {
    group.are_numbers = false;
    PlaceClasses(group, classes);
  }
  const auto is_sorted = [](const LabelledImages& group) { return std::ranges::is_sorted(group.classes); };
  if (std::ranges::all_of(groups, is_sorted) && !std::ranges::is_sorted(classes)) {
    const ClassNames as_they_come = classes;
    std::ranges::sort(classes);
    const auto moved = std::ranges::mismatch(as_they_come, classes).in1;
    notice(
        fmt::format("the merged classes are sorted, as in one folder, so {} gets the label {} and not {}. To choose "
                    "the order, give {}",
                    Quoted(*moved), std::ranges::find(classes, *moved) - classes.begin(), moved - as_they_come.begin(),
                    internal::Option("classes")));
  }
  for (const LabelledImages& group : by_name) Relabel(group, PlaceClasses(group, classes));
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
