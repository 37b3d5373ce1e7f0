#include "converter/labels/folder_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "converter/advice.h"
#include "converter/labels/splits.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "converter/source/webdataset.h"
#include "seekless/internal/wording.h"

namespace seekless::converter {
namespace {

constexpr std::array kShardWords = {"shard", "part", "chunk", "batch"};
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

void CheckFolderNames(const Listing& listing, const Notice& doubt) {
  std::set<std::string_view> filled;
  for (const ListedImage& image : listing.images) {
    if (image.problem.empty() && !TopFolder(image.path).empty()) filled.emplace(TopFolder(image.path));
  }
  if (filled.size() == 1 && LowerCase(*filled.begin()) == "images") {
    return doubt(
        fmt::format("the source's only class would be {0}. Give the images their classes with {1} (for Tiny ImageNet, "
                    "val_annotations.txt), or name the folder {0} itself as the source to pack them without labels",
                    Quoted(*filled.begin()), internal::Option("labels")));
  }
  // A train and a test tube are classes too, but only among many others.
  std::map<std::string_view, std::string_view> by_split;
  size_t splits = 0;
  for (const std::string_view folder : filled) {
    if (SplitMentionedIn(folder).empty()) continue;
    by_split[SplitMentionedIn(folder)] = folder;
    ++splits;
  }
  if (std::ranges::none_of(filled, [](std::string_view folder) { return SplitCalled(folder).empty(); }) ||
      (by_split.size() > 1 && 2 * splits >= filled.size())) {
    const std::string_view folder = by_split.rbegin()->second;
    doubt(
        fmt::format("the folder {} becomes a class, but looks like a split. To pack that split alone, add /{} to the "
                    "source's path, even if it is an archive",
                    Quoted(folder), Printable(folder)));
  }
}

// As shard_0/a.jpg is, and img2dataset's 00012/000120007.jpg and FFHQ's 01000/01007.png, which go on counting from the
// number of their folder.
bool IsInShardFolder(const ListedImage& image) {
  constexpr size_t kLeastDigits = 5;
  const std::string_view folder = TopFolder(image.path);
  const std::string_view word = folder.substr(0, folder.find_last_not_of("0123456789_- ") + 1);
  if (!word.empty()) return word != folder && IsOneOf(word, kShardWords);
  const std::string_view stem = WithoutExtension(BaseName(image.path));
  return folder.empty() || (folder.size() >= kLeastDigits && stem.size() >= folder.size() && ParseWholeNumber(stem) &&
                            stem.starts_with(folder.substr(0, folder.find_last_not_of('0') + 1)));
}

// By subfolder, the classes that have it. Empty if any image lies right in its class's folder.
auto ClassesBySubfolder(const Listing& listing) {
  std::map<std::string_view, std::set<std::string_view>> classes_by_subfolder;
  for (const ListedImage& image : listing.images) {
    const std::string_view top = TopFolder(image.path);
    if (top.empty() || !image.problem.empty()) continue;
    const std::string_view subfolder = TopFolder(std::string_view(image.path).substr(top.size() + 1));
    if (subfolder.empty()) return decltype(classes_by_subfolder)();
    classes_by_subfolder[subfolder].insert(top);
  }
  return classes_by_subfolder;
}

// As in covid/images/ and covid/masks/.
void CheckMaskSubfolders(const Listing& listing, const Notice& doubt) {
  const auto classes_by_subfolder = ClassesBySubfolder(listing);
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
    doubt(
        fmt::format("the folder {} in {} looks like masks, but its files become samples of that class. To pack only "
                    "the images, list them with {}. To pair those of one class, add {} {}",
                    Quoted(masks->first), Quoted(*masks->second.begin()), internal::Option("labels"),
                    ImagesAdvice(pattern_in(subfolder_among(kImageWords)->first)),
                    FieldAdvice("mask", "mask", pattern_in(masks->first))));
  }
}

// As in part1/cat/, part1/dog/, part2/cat/ and part2/dog/.
void CheckRepeatedSubfolders(const Listing& listing, const Notice& doubt) {
  auto classes_by_subfolder = ClassesBySubfolder(listing);
  std::erase_if(classes_by_subfolder, [](const auto& entry) { return IsOneOf(entry.first, kMaskWords); });
  const auto shared = std::find_if(classes_by_subfolder.begin(), classes_by_subfolder.end(),
                                   [](const auto& entry) { return entry.second.size() > 1; });
  if (classes_by_subfolder.size() < 2 || shared == classes_by_subfolder.end()) return;
  doubt(
      fmt::format("{} and {} become classes, but each holds a folder {}. If the classes are those inner folders, "
                  "give each outer folder or archive as a source of its own",
                  Quoted(*shared->second.begin()), Quoted(*shared->second.rbegin()), Quoted(shared->first)));
}

struct FolderFiles {
  std::set<std::string_view> stems;  // below the folder
  std::set<std::string> extensions;
  std::string_view first_path;
};

}  // namespace

// Many datasets number the images of each class from 0, so equal names alone are no sign.
void CheckMaskFolders(const Listing& listing, const Notice& doubt) {
  CheckMaskSubfolders(listing, doubt);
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
      const bool other_format = folders.size() == 2 && masks.second.extensions.size() == 1 &&
                                !masks.second.extensions.begin()->starts_with(".j") &&
                                !images.second.extensions.contains(*masks.second.extensions.begin());
      const bool named_as_images = IsOneOf(images.first, kImageWords);
      // Faces with and without a mask are ordinary classes.
      const bool named_as_masks = IsOneOf(masks.first, kMaskWords) ? WithoutMaskWord(images.first) == images.first
                                                                   : WithoutMaskWord(masks.first) == images.first;
      if (!(same_names ? other_format || named_as_images || named_as_masks : named_as_images && named_as_masks))
        continue;
      return doubt(fmt::format("the classes {0} and {1} {2}look like images and their masks. To pair them, add {3}",
                               Quoted(images.first), Quoted(masks.first), same_names ? "hold the same names, and " : "",
                               AdviceOnMasks(images.second.first_path, masks.second.first_path)));
    }
  }
}

void CheckClassFolders(const Listing& listing, const Notice& doubt) {
  CheckFolderNames(listing, doubt);
  CheckRepeatedSubfolders(listing, doubt);
  const auto fits_shards = [](const ListedImage& image) { return !image.problem.empty() || IsInShardFolder(image); };
  if (listing.has_webdataset || std::ranges::all_of(listing.images, fits_shards)) {
    const std::string& path = listing.images[0].path;
    const std::string ending = listing.has_webdataset ? path.substr(KeyOf(path).size()) : "";
    doubt(fmt::format(
        "the source's folders or archives, such as {}, become the classes, but look like shards. To pack "
        "them without labels, add {}",
        Quoted(listing.folders.front()), ImagesAdvice(WithoutExtension(ending).empty() ? "*.*" : "*" + ending)));
  }
}

void CheckMaskFiles(const Listing& listing, const Notice& doubt) {
  const auto examined = std::span(listing.images).first(std::min(listing.images.size(), kMostImagesExamined));
  std::map<std::string_view, std::vector<std::string_view>> by_stem;
  for (const ListedImage& image : examined) {
    if (image.problem.empty()) by_stem[WithoutMaskWord(WithoutExtension(image.path))].push_back(image.path);
  }
  std::pair<std::string_view, std::string_view> example;
  size_t masks = 0;
  for (auto& entry : by_stem) {
    std::vector<std::string_view>& paths = entry.second;
    const auto is_plain = [&](std::string_view path) { return WithoutExtension(path) == entry.first; };
    const auto is_jpeg = [](std::string_view path) { return ExtensionOf(path).starts_with(".j"); };
    // One picture may be there in many formats, or as both a.jpg and a.jpeg.
    const bool are_copies =
        std::ranges::all_of(paths, is_plain) && (paths.size() > 2 || std::ranges::all_of(paths, is_jpeg));
    if (paths.size() == 1 || are_copies) continue;
    std::stable_partition(paths.begin(), paths.end(), is_plain);
    if (masks == 0) example = {paths.front(), paths.back()};
    masks += paths.size() - 1;
  }
  if (masks == 0 || 4 * masks < examined.size()) return;
  doubt(
      fmt::format("{} and {} look like an image and its mask, but each such file becomes a sample of its own. To pair "
                  "them, add {}. To pack only some, list them with {}",
                  Quoted(example.first), Quoted(example.second), AdviceOnMasks(example.first, example.second),
                  internal::Option("labels")));
}

}  // namespace seekless::converter
