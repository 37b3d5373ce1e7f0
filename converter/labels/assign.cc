#include "converter/labels/assign.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "converter/advice.h"
#include "converter/labels/class_notes.h"
#include "converter/labels/class_numbers.h"
#include "converter/labels/folder_checks.h"
#include "converter/labels/match.h"
#include "converter/labels/merged_classes.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

void GiveProblem(ListedImage& image, const char* problem) {
  if (image.problem.empty()) image.problem = problem;
}

// Whoever lists the classes has seen what they are.
Notice DoubtsOf(const LabelInputs& inputs, const Notice& notice) {
  return LayoutDoubts(inputs.accepts_layout || inputs.classes, notice);
}

// So has whoever appends to a pack that has them all.
Notice DoubtsOfClasses(const std::vector<std::string>& classes, const LabelInputs& inputs, const Notice& notice) {
  const std::set<std::string_view> earlier(inputs.earlier_classes.begin(), inputs.earlier_classes.end());
  const bool are_known = std::ranges::all_of(classes, [&](const std::string& name) { return earlier.contains(name); });
  return are_known ? notice : DoubtsOf(inputs, notice);
}

// An unknown header, or a total at the end, can look like a row. Its class would renumber all the others.
std::set<const LabelRow*> StrayRows(const LabelTable& table, const RowMatches& matches) {
  const auto kind_of = [](std::string_view value) { return ParseWholeNumber(value) ? 1 : IsWordNetId(value) ? 2 : 0; };
  std::set<int> kinds;  // of the rows that name an image without its extension
  uint32_t first_line = UINT32_MAX;
  uint32_t last_line = 0;
  for (const LabelRow* row : matches.by_image) {
    if (row == nullptr) continue;
    if (!HasImageExtension(row->image)) kinds.insert(kind_of(row->value));
    first_line = std::min(first_line, row->line);
    last_line = std::max(last_line, row->line);
  }
  kinds.erase(0);
  std::unordered_map<std::string_view, int> uses;
  for (const LabelRow& row : table.rows) ++uses[row.value];
  std::set<const LabelRow*> strays;
  for (const LabelRow* row : matches.without_image) {
    if ((row->line < first_line || row->line > last_line) && !HasImageExtension(row->image) && uses[row->value] == 1 &&
        !kinds.contains(kind_of(row->value))) {
      strays.insert(row);
    }
  }
  return strays;
}

// Takes the stray rows out of `matches`.
std::vector<const LabelRow*> RowsThatNameClasses(const LabelTable& table, RowMatches& matches, const std::string& file,
                                                 const Notice& notice) {
  const std::set<const LabelRow*> strays = StrayRows(table, matches);
  std::erase_if(matches.without_image, [&](const LabelRow* row) { return strays.contains(row); });
  std::vector<const LabelRow*> rows;
  for (const LabelRow& row : table.rows) {
    if (strays.contains(&row)) {
      notice(fmt::format("{}: line {}: {} is no image, and is taken for a heading or a total", file, row.line,
                         Quoted(row.image)));
    } else if (!row.value.empty()) {
      rows.push_back(&row);
    }
  }
  return rows;
}

Labelling LabelFromTable(Listing& listing, const LabelTable& table, const LabelInputs& inputs, const Notice& notice) {
  RowMatches matches = MatchRows(table, listing.images);
  RequireAnyMatch(table, matches, listing.images);
  const auto& classes = inputs.classes || !inputs.devkit ? inputs.classes : inputs.devkit->classes;
  const std::vector<const LabelRow*> rows = RowsThatNameClasses(table, matches, inputs.labels_name, notice);
  // A test set's list. Beside other labels, -1 could as well be a class.
  const bool labelled =
      rows.empty() ||
      !std::ranges::all_of(rows, [](const LabelRow* row) { return ParseWholeNumber(row->value) == kNoLabel; }) ||
      (classes && ClassNumbers(*classes).Find(rows[0]->value));
  const ClassNumbers numbers = labelled ? ClassNumbers::ForRows(rows, table, classes, inputs.label_numbers)
                                        : ClassNumbers(classes.value_or(std::vector<std::string>()));
  if (!classes) {
    NoteLookAlikes(numbers.classes(), notice);
    CheckForTags(numbers.classes(), table.columns.label, DoubtsOfClasses(numbers.classes(), inputs, notice));
  }
  for (size_t id = 0; id < listing.images.size(); ++id) {
    const LabelRow* const row = matches.by_image[id];
    listing.images[id].label = kNoLabel;  // a whole sample has one of its own
    if (row == nullptr || row->value.empty()) {
      GiveProblem(listing.images[id], "the label file gives it no label");
    } else if (const std::optional<int32_t> label = numbers.Find(row->value)) {
      listing.images[id].label = *label;
    } else if (labelled) {
      FailAtLine(row->line, fmt::format("the {} {} is not among the {} classes of {}{}",
                                        numbers.values_are_numbers() ? "label" : "class", Quoted(row->value),
                                        numbers.classes().size(), inputs.classes_name,
                                        numbers.values_are_numbers() ? ", which count from 0" : ""));
    }
  }
  ReportRowsWithoutImage(matches, inputs.labels_name, notice);
  return {numbers.classes(), labelled, matches.without_image.size(), table.columns,
          !classes && numbers.classes() == NumberedClasses(std::ssize(numbers.classes()))};
}

const char* ProblemOf(ClassFile file) {
  return file == ClassFile::kNone       ? "it has no .cls file, so no label"
         : file == ClassFile::kNoNumber ? "its .cls file holds no class number"
                                        : "it has several .cls files, and none has its name, so it needs a label file";
}

Labelling LabelFromClassNumbers(Listing& listing, const LabelInputs& inputs, const Notice& notice) {
  const int64_t limit = inputs.classes ? std::ssize(*inputs.classes) : kMaxUnnamedClasses;
  int32_t highest = kNoLabel;
  uint64_t unlabelled = 0;
  for (ListedImage& image : listing.images) {
    image.label = image.class_number;
    if (image.class_file != ClassFile::kNumber) {
      GiveProblem(image, ProblemOf(image.class_file));
    } else if (image.label >= limit) {
      throw Error(fmt::format(
          "the .cls file of {} holds {}, but {} allows labels below {} only", Quoted(image.path), image.label,
          inputs.classes ? inputs.classes_name : "a pack without " + internal::Option("classes"), limit));
    }
    unlabelled += image.class_file == ClassFile::kNumber && image.label == kNoLabel;
    highest = std::max(highest, image.label);
  }
  if (unlabelled > 0 && highest != kNoLabel) {
    notice(fmt::format("a .cls file that holds -1 gives no class, so its sample has the label -1 ({} of them)",
                       unlabelled));
  }
  return {.classes = inputs.classes ? *inputs.classes : NumberedClasses(highest + 1),
          .labelled = highest != kNoLabel,
          .labels_without_image = listing.class_numbers_without_image,
          .are_numbers = !inputs.classes};
}

Labelling LabelFromFolders(Listing& listing, const LabelInputs& inputs, const Notice& notice) {
  const Notice doubt = DoubtsOfClasses(listing.folders, inputs, notice);
  CheckClassFolders(listing, doubt);
  // A table chooses the images, and so leaves any masks out.
  if (!inputs.table) {
    CheckMaskFolders(listing, doubt);
    CheckMaskFiles(listing, DoubtsOf(inputs, notice));
  }
  if (!inputs.classes) {
    NoteLookAlikes(listing.folders, notice);
    NoteNumberedFolders(listing.folders, notice);
  }
  const ClassNumbers numbers(inputs.classes.value_or(listing.folders));
  for (ListedImage& image : listing.images) {
    const std::string_view folder = TopFolder(image.path);
    if (folder.empty()) GiveProblem(image, "it is in no class folder, so it has no label");
    if (!image.problem.empty()) continue;
    const std::optional<int32_t> label = numbers.Find(folder);
    if (!label) {
      throw Error(fmt::format("the source's class folder {} is not among the {} classes of {}", Quoted(folder),
                              numbers.classes().size(), inputs.classes_name));
    }
    image.label = *label;
  }
  return {.classes = numbers.classes()};
}

// With fields, one folder around all the images is only where they are kept.
bool FoldersAreClasses(const Listing& listing, const LabelInputs& inputs) {
  if (inputs.images_are_selected) return false;
  return !inputs.has_fields || inputs.classes || std::ranges::any_of(listing.images, [&](const ListedImage& image) {
    return image.problem.empty() && TopFolder(image.path) != TopFolder(listing.images[0].path);
  });
}

Labelling ChooseAndLabel(Listing& listing, const LabelInputs& inputs, const Notice& notice) {
  if (inputs.table && inputs.table->has_classes)
    return NamingLabelFile(inputs.labels_name, [&] { return LabelFromTable(listing, *inputs.table, inputs, notice); });
  if (inputs.devkit) {
    return NamingLabelFile(inputs.labels_name, [&] {
      return LabelFromTable(listing, DevkitLabels(*inputs.devkit, listing.images, notice), inputs, notice);
    });
  }
  size_t usable = 0;
  size_t numbered = 0;
  size_t in_folders = 0;
  for (const ListedImage& image : listing.images) {
    usable += image.problem.empty();
    numbered += image.class_file != ClassFile::kNone;
    in_folders += image.problem.empty() && !TopFolder(image.path).empty();
  }
  if (!FoldersAreClasses(listing, inputs)) in_folders = 0;
  // A few stray .cls files do not outweigh class folders.
  if (numbered > 0 && (in_folders == 0 || 2 * numbered >= usable)) {
    return LabelFromClassNumbers(listing, inputs, notice);
  }
  if (numbered > 0) {
    notice(fmt::format("only {} of the {} images have a .cls file, so the folders are the classes", numbered, usable));
  }
  if (in_folders > 0) return LabelFromFolders(listing, inputs, notice);
  if (!inputs.table) CheckMaskFiles(listing, DoubtsOf(inputs, notice));
  if (!inputs.has_fields) {
    notice(fmt::format("{} and no {} was given, so every label is -1",
                       inputs.images_are_selected ? "with " + internal::Option("images") + " folders are not classes,"
                                                  : "the source has no class folders",
                       internal::Option("labels")));
  }
  return {.classes = inputs.classes.value_or(std::vector<std::string>()), .labelled = false};
}

// The files are labelled as if they were alone, and their classes then merge with those that the samples bring.
Labelling LabelWithWholeSamples(Listing& listing, const LabelInputs& inputs, const Notice& notice) {
  std::vector<ListedImage> all = std::move(listing.images);
  const std::span<ListedImage> files = std::span(all).subspan(listing.whole_samples);
  listing.images.assign(std::move_iterator(files.begin()), std::move_iterator(files.end()));
  Labelling labelling = files.empty() ? Labelling() : ChooseAndLabel(listing, inputs, notice);
  std::ranges::move(listing.images, files.begin());

  std::vector<LabelledImages> groups;
  auto next = all.begin();
  for (const auto& [number, source] : listing.sample_sources) {
    const auto begin = next;
    while (next != all.end() && next->key.source == number) ++next;
    groups.push_back({source.traits.name, {begin, next}, source.traits.classes, source.labels_are_numbers});
  }
  if (!files.empty()) groups.push_back({"the folders and archives", files, labelling.classes, labelling.are_numbers});
  labelling.classes = MergeClasses(groups, inputs.classes, inputs.classes_name, notice);
  labelling.labelled = std::ranges::any_of(all, [](const ListedImage& image) { return image.label != kNoLabel; });
  labelling.are_numbers = !inputs.classes && std::ranges::all_of(groups, &LabelledImages::are_numbers);
  listing.images = std::move(all);
  return labelling;
}

}  // namespace

Labelling AssignLabels(Listing& listing, const LabelInputs& inputs, const Notice& notice) {
  return listing.sample_sources.empty() || inputs.gives_classes() ? ChooseAndLabel(listing, inputs, notice)
                                                                  : LabelWithWholeSamples(listing, inputs, notice);
}

}  // namespace seekless::converter
