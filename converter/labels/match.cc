#include "converter/labels/match.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>

#include "converter/encoding.h"
#include "converter/labels/splits.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/error.h"
#include "seekless/internal/names.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

constexpr uint32_t kNoImage = UINT32_MAX;
constexpr size_t kNamedRowsWithoutImage = 10;

std::string_view WithoutImageExtension(std::string_view path) {
  return HasImageExtension(path) ? path.substr(0, path.rfind('.')) : path;
}

std::string_view WithoutTopFolder(std::string_view path) {
  const size_t slash = path.find('/');
  return slash == std::string_view::npos ? "" : path.substr(slash + 1);
}

struct NameMatch {
  uint32_t image = kNoImage;
  uint32_t rival = kNoImage;  // another image that fits as well
  int distance = 0;           // 0 for the exact path
};

// The images by one way to shorten their paths. A way costs nothing until a row needs it.
class NameIndex {
 public:
  NameIndex(std::span<const std::string_view> paths, bool without_extension, bool without_folders)
      : paths_(paths), without_extension_(without_extension), without_folders_(without_folders) {}

  std::optional<NameMatch> Find(std::string_view name) {
    if (!std::exchange(built_, true)) Build();
    const auto found = matches_.find(name);
    return found == matches_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  void Build() {
    for (uint32_t image = 0; image < paths_.size(); ++image) {
      std::string_view name = without_extension_ ? WithoutImageExtension(paths_[image]) : paths_[image];
      if (!without_folders_) Add(name, image);
      while (without_folders_ && !(name = WithoutTopFolder(name)).empty()) Add(name, image);
    }
  }

  void Add(std::string_view name, uint32_t image) {
    if (name.empty()) return;
    const auto entry = matches_.try_emplace(name, NameMatch{image});
    if (!entry.second) entry.first->second.rival = image;
  }

  std::span<const std::string_view> paths_;
  bool without_extension_;
  bool without_folders_;
  bool built_ = false;
  std::unordered_map<std::string_view, NameMatch> matches_;
};

// A listing of files whose names are not UTF-8 is in the same encoding as they are.
std::string DecodedPath(const std::string& path, const std::string& encoding) try {
  return IsUtf8(path) ? path : TextDecoder(encoding).Decode(path);
} catch (const CorruptDataError&) {
  return path;
}

// Whether the folders that the row has in front of the image's path are those of another split than the source's.
bool IsOfOtherSplit(std::string_view name, std::string_view image_path, std::string_view source_split) {
  for (; !image_path.empty(); image_path = ParentFolder(image_path)) name = ParentFolder(name);
  return !source_split.empty() && !SplitOfFolder(name).empty() && SplitOfFolder(name) != source_split;
}

class ImageFinder {
 public:
  ImageFinder(std::span<const ListedImage> images, const std::string& encoding)
      : images_(images), paths_(images.size()) {
    for (size_t i = 0; i < images.size(); ++i) {
      if (!images[i].problem.empty()) continue;
      const std::string& path = images[i].path;
      paths_[i] = IsAscii(path) ? path : converted_.emplace_back(Composed(DecodedPath(path, encoding)));
    }
  }

  std::optional<NameMatch> Find(std::string_view name) {
    std::optional<NameMatch> match = FindComposed(Composed(name));
    if (!match || match->rival == kNoImage || paths_[match->image] != paths_[match->rival]) return match;
    // Two files differ only in the composing of their accents, so the spelling decides.
    const auto is_spelled_so = [&](uint32_t image) { return images_[image].path.find(name) != std::string::npos; };
    if (is_spelled_so(match->image) == is_spelled_so(match->rival)) return match;
    return NameMatch{is_spelled_so(match->image) ? match->image : match->rival, kNoImage, match->distance};
  }

 private:
  std::optional<NameMatch> FindComposed(std::string_view name) {
    constexpr int kStemDistance = 3;
    constexpr int kOtherExtensionDistance = 6;
    // With its extension, as a name without one, and with the wrong one.
    if (auto match = FindIn(whole_, ends_, name, 0)) return match;
    if (auto match = FindIn(stems_, stem_ends_, name, kStemDistance)) return match;
    return FindIn(stems_, stem_ends_, WithoutImageExtension(name), kOtherExtensionDistance);
  }

  static std::optional<NameMatch> FindIn(NameIndex& whole, NameIndex& ends, std::string_view name, int distance) {
    std::optional<NameMatch> match = whole.Find(name);
    if (!match) {
      match = ends.Find(name);
      distance += match ? 1 : 2;
    }
    while (!match && !(name = WithoutTopFolder(name)).empty()) match = whole.Find(name);
    if (match) match->distance = distance;
    return match;
  }

  std::span<const ListedImage> images_;
  std::deque<std::string> converted_;
  std::vector<std::string_view> paths_;
  NameIndex whole_{paths_, false, false};
  NameIndex ends_{paths_, false, true};
  NameIndex stems_{paths_, true, false};
  NameIndex stem_ends_{paths_, true, true};
};

}  // namespace

RowMatches MatchRows(const LabelTable& table, std::span<const ListedImage> images) {
  ImageFinder finder(images, table.matching.encoding);
  RowMatches matches{.by_image = std::vector<const LabelRow*>(images.size())};
  std::vector<std::optional<NameMatch>> found;
  std::vector<int> closest(images.size(), INT32_MAX);
  for (const LabelRow& row : table.rows) {
    std::optional<NameMatch>& match = found.emplace_back(finder.Find(row.image));
    if (match && IsOfOtherSplit(row.image, images[match->image].path, table.matching.split)) {
      matches.of_other_split = &row;
      match.reset();
    }
    if (!match) continue;
    if (match->rival != kNoImage) {
      FailAtLine(row.line, fmt::format("{} could be {} or {}. Give its whole path", Quoted(row.image),
                                       Quoted(images[match->image].path), Quoted(images[match->rival].path)));
    }
    closest[match->image] = std::min(closest[match->image], match->distance);
  }

  for (size_t i = 0; i < found.size(); ++i) {
    const LabelRow& row = table.rows[i];
    const std::optional<NameMatch>& match = found[i];
    if (!match || match->distance > closest[match->image]) {
      matches.without_image.push_back(&row);
      continue;
    }
    const LabelRow* const earlier = std::exchange(matches.by_image[match->image], &row);
    if (earlier != nullptr) matches.repeats.emplace_back(earlier, &row);
    if (earlier != nullptr && Composed(earlier->value) != Composed(row.value)) {
      FailAtLine(row.line,
                 fmt::format("it gives {} the class {}, but line {} gives it {}", Quoted(images[match->image].path),
                             Quoted(row.value), earlier->line, Quoted(earlier->value)));
    }
  }
  return matches;
}

void RequireAnyMatch(const LabelTable& table, const RowMatches& matches, std::span<const ListedImage> images) {
  if (matches.without_image.size() < table.rows.size()) return;
  if (const LabelRow* const row = matches.of_other_split) {
    FailAtLine(row->line,
               fmt::format("{} is of another split than the source, whose name marks the {} split. Give "
                           "that split's own file. If the images were moved, add {}",
                           Quoted(row->image), table.matching.split, internal::Setting("accept_layout", true)));
  }
  FailAtLine(table.rows.back().line,
             fmt::format("the source has no image {}, nor any other that this file names. Its first image is {}",
                         Quoted(table.rows.back().image), Quoted(images[0].path)));
}

void ReportRowsWithoutImage(const RowMatches& matches, const std::string& file, const Notice& notice) {
  const size_t count = matches.without_image.size();
  for (const LabelRow* row : std::span(matches.without_image).first(std::min(count, kNamedRowsWithoutImage))) {
    notice(fmt::format("{}: line {}: the source has no image {}", file, row->line, Quoted(row->image)));
  }
  if (count > kNamedRowsWithoutImage) {
    notice(fmt::format("{}: {} more lines name no image of the source", file, count - kNamedRowsWithoutImage));
  }
}

}  // namespace seekless::converter

std::vector<int64_t> seekless::internal::FindNames(std::vector<std::string> paths,
                                                   const std::vector<std::string>& names) {
  using converter::Quoted;
  std::vector<converter::ListedImage> images(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) images[i].path = std::move(paths[i]);
  converter::ImageFinder finder(images, {});
  std::vector<int64_t> places;
  for (const std::string& name : names) {
    const std::optional<converter::NameMatch> match = finder.Find(converter::WithForwardSlashes(converter::Trim(name)));
    if (!match) {
      throw UsageError(fmt::format("it has no image {}{}", Quoted(name),
                                   images.empty() ? "" : ". Its first is " + Quoted(images[0].path)));
    }
    if (match->rival != converter::kNoImage) {
      throw UsageError(fmt::format("{} could be {} or {}. Give its whole path", Quoted(name),
                                   Quoted(images[match->image].path), Quoted(images[match->rival].path)));
    }
    places.push_back(match->image);
  }
  return places;
}
