#include "converter/labels/class_notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "converter/advice.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

// The letters and digits. Those of ASCII are in lower case.
std::string RoughSpelling(std::string_view name) {
  std::string rough;
  for (const char c : LowerCase(Composed(name))) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80) != 0) rough += c;
  }
  return rough;
}

std::set<std::string_view> TagsIn(std::string_view name) {
  const std::vector<std::string_view> tags = SplitWords(name, "|;,+/ []{}'\"");
  return {tags.begin(), tags.end()};
}

// Sorts as the name does with its numbers read as numbers.
std::string NaturalKey(std::string_view name) {
  constexpr const char* kDigits = "0123456789";
  constexpr size_t kWidth = 20;
  std::string key;
  while (!name.empty()) {
    const size_t digits = std::min(name.size(), name.find_first_not_of(kDigits));
    if (digits > 0) key.append(kWidth - std::min(digits, kWidth), '0');
    key += name.substr(0, std::max<size_t>(digits, 1));
    name.remove_prefix(std::max<size_t>(digits, 1));
  }
  return key;
}

}  // namespace

// Besides an empty folder, this shows a title that was taken for a class, and labels that count from 1.
void NoteEmptyClasses(const Listing& listing, const std::vector<std::string>& classes, const Notice& notice) {
  std::vector<bool> filled(classes.size());
  for (const ListedImage& image : listing.images) {
    if (image.label != kNoLabel) filled[image.label] = true;
  }
  const size_t first = std::find(filled.begin(), filled.end(), false) - filled.begin();
  if (first == filled.size()) return;
  const size_t others = std::count(filled.begin(), filled.end(), false) - 1;
  notice(fmt::format("the class {} has no images, and keeps its label {}{}", Quoted(classes[first]), first,
                     others > 0 ? fmt::format("; so do {} more", others) : ""));
}

void NoteLookAlikes(const std::vector<std::string>& classes, const Notice& notice) {
  constexpr size_t kMostNamed = 10;
  std::map<std::string, std::string_view> by_spelling;
  size_t twins = 0;
  for (const std::string& name : classes) {
    const auto twin = by_spelling.emplace(RoughSpelling(name), name);
    if (twin.second || 2 * twin.first->first.size() < name.size() || ++twins > kMostNamed) continue;
    notice(fmt::format("{} and {} look alike, but are two classes", Quoted(twin.first->second), Quoted(name)));
  }
  if (twins > kMostNamed) notice(fmt::format("{} more classes look like another", twins - kMostNamed));
}

void CheckForTags(const std::vector<std::string>& classes, const std::string& column, const Notice& doubt) {
  std::map<std::string_view, size_t> uses;
  for (const std::string& name : classes) {
    for (const std::string_view tag : TagsIn(name)) ++uses[tag];
  }
  // Spaces and commas come in ordinary names too. Tags show by making more classes than there are words.
  const bool has_few_words = uses.size() < classes.size();
  // Commas also part synonyms, as in ImageNet's names, but those seldom start alike.
  std::map<std::string_view, int> starts;
  for (const std::string& name : classes) ++starts[std::string_view(name).substr(0, name.find(','))];
  const ptrdiff_t sharing = std::ssize(classes) - std::ssize(starts);
  const auto example = std::ranges::find_if(classes, [&](const std::string& name) {
    const std::set<std::string_view> tags = TagsIn(name);
    const auto recurring = std::ranges::count_if(tags, [&](std::string_view tag) { return uses[tag] > 1; });
    const bool is_list = name.find_first_of("|;") != std::string::npos || name.starts_with('[');
    const bool has_commas = name.find(',') != std::string::npos && 4 * sharing >= std::ssize(classes);
    return tags.size() > 1 &&
           (is_list || (has_commas && recurring > 0) || (has_few_words && recurring == std::ssize(tags)));
  });
  if (example == classes.end()) return;
  doubt(fmt::format(
      "labels such as {} look like sets of tags, but an image has one class, so each set becomes a class "
      "of its own ({} in all). Pack them as tags with {}, or choose another column with {}",
      Quoted(*example), classes.size(), FieldAdvice("tags", "tags", column), internal::Option("label_column")));
}

void NoteNumberedFolders(const std::vector<std::string>& classes, const Notice& notice) {
  std::vector<std::pair<std::string, size_t>> natural;
  natural.reserve(classes.size());
  for (const std::string& name : classes) natural.emplace_back(NaturalKey(name), natural.size());
  const auto by_bytes = [&](const auto& a, const auto& b) { return classes[a.second] < classes[b.second]; };
  std::ranges::sort(natural);
  if (std::ranges::is_sorted(natural, by_bytes)) return;
  size_t place = 0;
  while (place + 1 < natural.size() && natural[place].second == place) ++place;
  const size_t label = natural[place].second;
  notice(fmt::format(
      "the folder {0} gets label {1}, because folders sort as text, as in torchvision. timm sorts their numbers, and "
      "gives it {2}. For that order, list the folders with {3}, as in {3} <(cd SOURCE; ls -dv */ | tr -d / "
      "| nl -v0)",
      Quoted(classes[label]), label, place, internal::Option("classes")));
}

}  // namespace seekless::converter
