#include "converter/labels/folder_notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "converter/advice.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

constexpr std::array kSplitNames = {"train", "training", "val", "valid", "validation", "test", "testing"};
constexpr std::array kImageWords = {"image", "img", "jpegimage", "leftimg8bit", "rgb", "input", "hr"};
constexpr std::array kMaskWords = {"mask",
                                   "seg",
                                   "segmentation",
                                   "segmentationclass",
                                   "segmentationobject",
                                   "label",
                                   "annotation",
                                   "ann",
                                   "gt",
                                   "gtfine",
                                   "groundtruth",
                                   "trimap",
                                   "depth",
                                   "target",
                                   "lr"};

// A sign shows early or not at all, and the listing may be very long.
constexpr size_t kMostImagesExamined = 10'000;
constexpr size_t kMostFoldersCompared = 12;

bool IsOneOf(std::string_view word, const auto& words) {
  const std::string lower = LowerCase(word);
  return std::ranges::any_of(words, [&](const std::string& one) { return lower == one || lower == one + 's'; });
}

// "1" for 1_mask.png.
std::string_view WithoutMaskWord(std::string_view stem) {
  const size_t cut = stem.find_last_of("._- ");
  return cut != std::string_view::npos && IsOneOf(stem.substr(cut + 1), kMaskWords) ? stem.substr(0, cut) : stem;
}

// The options that pair two such files: what their names share becomes the *.
std::string AdviceOnMasks(std::string_view image, std::string_view mask) {
  const std::string_view stem = WithoutMaskWord(WithoutExtension(BaseName(image)));
  const auto pattern_of = [&](std::string_view path, bool keeps_top) {
    const std::string_view name = BaseName(path);
    const std::string ending(name.substr(name.starts_with(stem) ? stem.size() : WithoutExtension(name).size()));
    return JoinPath(keeps_top ? TopFolder(path) : "", "*" + ending);
  };
  const bool apart = TopFolder(image) != TopFolder(mask);
  const std::string word = LowerCase(
      apart ? TopFolder(mask) : WithoutExtension(mask).substr(WithoutMaskWord(WithoutExtension(mask)).size()));
  const bool is_picture = word.ends_with("lr") || ExtensionOf(mask).starts_with(".j");
  const std::string field =
      FieldAdvice(is_picture ? "second" : "mask", is_picture ? "image" : "mask", pattern_of(mask, apart));
  return apart ? ImagesAdvice(pattern_of(image, apart)) + " " + field : field;
}

void CheckFolderNames(const Listing& listing, const Notice& notice) {
  std::set<std::string> filled;
  for (const ListedImage& image : listing.images) {
    if (image.problem.empty() && !TopFolder(image.path).empty()) filled.emplace(TopFolder(image.path));
  }
  if (filled.size() == 1 && LowerCase(*filled.begin()) == "images") {
    throw Error(
        fmt::format("the source's only class would be {0}. Give the images their classes with {1} (for Tiny ImageNet, "
                    "val_annotations.txt), or name the folder {0} itself as the source to pack them without labels",
                    Quoted(*filled.begin()), internal::Option("labels")));
  }
  const auto is_split = [](const std::string& name) {
    return IsOneOf(name.substr(0, name.find_last_not_of("0123456789") + 1), kSplitNames);
  };
  if (std::all_of(filled.begin(), filled.end(), is_split)) {
    notice(
        fmt::format("the folder {} becomes a class, but looks like a split. To pack that split alone, add /{} to the "
                    "source's path, even if it is an archive",
                    Quoted(*filled.rbegin()), *filled.rbegin()));
  }
}

// As in part1/cat/, part1/dog/, part2/cat/ and part2/dog/.
void NoteRepeatedSubfolders(const Listing& listing, const Notice& notice) {
  std::map<std::string_view, std::set<std::string_view>> classes_by_subfolder;
  for (const ListedImage& image : listing.images) {
    const std::string_view top = TopFolder(image.path);
    if (top.empty() || !image.problem.empty()) continue;
    const std::string_view subfolder = TopFolder(std::string_view(image.path).substr(top.size() + 1));
    if (subfolder.empty()) return;
    classes_by_subfolder[subfolder].insert(top);
  }
  const auto subfolder_among = [&](const auto& words) {
    return std::ranges::find_if(classes_by_subfolder, [&](const auto& entry) { return IsOneOf(entry.first, words); });
  };
  if (const auto masks = subfolder_among(kMaskWords);
      masks != classes_by_subfolder.end() && subfolder_among(kImageWords) != classes_by_subfolder.end()) {
    const auto pattern_in = [&](std::string_view subfolder) {
      const std::string folder = JoinPath(*masks->second.begin(), subfolder) + '/';
      const auto file =
          std::ranges::find_if(listing.images, [&](const auto& one) { return one.path.starts_with(folder); });
      return folder + '*' +
             (file != listing.images.end() ? file->path.substr(WithoutExtension(file->path).size()) : "");
    };
    return notice(
        fmt::format("the folder {} in {} looks like masks, but its files become samples of that class. To pack only "
                    "the images, list them with {}. To pair those of one class, add {} {}",
                    Quoted(masks->first), Quoted(*masks->second.begin()), internal::Option("labels"),
                    ImagesAdvice(pattern_in(subfolder_among(kImageWords)->first)),
                    FieldAdvice("mask", "mask", pattern_in(masks->first))));
  }
  const auto shared = std::find_if(classes_by_subfolder.begin(), classes_by_subfolder.end(),
                                   [](const auto& entry) { return entry.second.size() > 1; });
  if (classes_by_subfolder.size() < 2 || shared == classes_by_subfolder.end()) return;
  notice(
      fmt::format("{} and {} become classes, but each holds a folder {}. If the classes are those inner folders, "
                  "give each outer folder or archive as a source of its own",
                  Quoted(*shared->second.begin()), Quoted(*shared->second.rbegin()), Quoted(shared->first)));
}

struct FolderFiles {
  std::set<std::string_view> stems;  // below the folder
  std::set<std::string> extensions;
  std::string_view first_path;
};

// Many datasets number the images of each class from 0, so equal names alone are no sign.
void NoteMaskFolders(const Listing& listing, const Notice& notice) {
  if (listing.folders.size() > kMostFoldersCompared) return;
  std::map<std::string_view, FolderFiles> folders;
  for (const ListedImage& image : listing.images) {
    const std::string_view top = TopFolder(image.path);
    if (top.empty() || !image.problem.empty() || folders[top].stems.size() == kMostImagesExamined) continue;
    folders[top].stems.insert(WithoutMaskWord(WithoutExtension(image.path).substr(top.size() + 1)));
    if (folders[top].first_path.empty()) folders[top].first_path = image.path;
    folders[top].extensions.insert(ExtensionOf(image.path));
  }
  for (const auto& images : folders) {
    for (const auto& masks : folders) {
      if (&images == &masks) continue;
      const auto shared = std::ranges::count_if(
          masks.second.stems, [&](std::string_view stem) { return images.second.stems.contains(stem); });
      const bool same_names = 10 * shared >= 9 * std::ssize(masks.second.stems);
      const bool other_format = masks.second.extensions.size() == 1 &&
                                !masks.second.extensions.begin()->starts_with(".j") &&
                                !images.second.extensions.contains(*masks.second.extensions.begin());
      const bool named_as_images = IsOneOf(images.first, kImageWords);
      // Faces with and without a mask are ordinary classes.
      const bool named_as_masks = IsOneOf(masks.first, kMaskWords) ? WithoutMaskWord(images.first) == images.first
                                                                   : WithoutMaskWord(masks.first) == images.first;
      if (!(same_names ? other_format || named_as_images || named_as_masks : named_as_images && named_as_masks))
        continue;
      return notice(fmt::format("the classes {0} and {1} {2}look like images and their masks. To pair them, add {3}",
                                Quoted(images.first), Quoted(masks.first),
                                same_names ? "hold the same names, and " : "",
                                AdviceOnMasks(images.second.first_path, masks.second.first_path)));
    }
  }
}

}  // namespace

void CheckClassFolders(const Listing& listing, const Notice& notice) {
  CheckFolderNames(listing, notice);
  NoteRepeatedSubfolders(listing, notice);
  NoteMaskFolders(listing, notice);
  if (listing.has_webdataset) {
    notice(
        fmt::format("the source looks like a WebDataset without .cls members, so its folders or archives, such as {}, "
                    "become the classes. For no labels, give each archive as a source of its own",
                    Quoted(listing.folders.front())));
  }
}

void NoteMaskFiles(const Listing& listing, const Notice& notice) {
  const auto examined = std::span(listing.images).first(std::min(listing.images.size(), kMostImagesExamined));
  std::map<std::string_view, const ListedImage*> by_stem;
  std::pair<const ListedImage*, const ListedImage*> example;
  size_t pairs = 0;
  for (const ListedImage& image : examined) {
    const auto [entry, is_new] = by_stem.try_emplace(WithoutMaskWord(WithoutExtension(image.path)), &image);
    if (!is_new && pairs++ == 0) example = {entry->second, &image};
  }
  if (pairs == 0 || 4 * pairs < examined.size()) return;
  const std::string_view first_stem = WithoutExtension(example.first->path);
  if (WithoutMaskWord(first_stem) != first_stem) std::swap(example.first, example.second);
  notice(
      fmt::format("{} and {} look like an image and its mask, but each such file becomes a sample of its own. To pair "
                  "them, add {}. To pack only some, list them with {}",
                  Quoted(example.first->path), Quoted(example.second->path),
                  AdviceOnMasks(example.first->path, example.second->path), internal::Option("labels")));
}

}  // namespace seekless::converter
