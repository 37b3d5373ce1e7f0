#include "converter/source/listing_notes.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/advice.h"
#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

using Counts = std::map<std::string, uint64_t>;

// "3 .jp2, 1 .heic"
std::string CommonestFirst(const Counts& counts) {
  constexpr size_t kMostShown = 8;
  std::vector<std::pair<std::string, uint64_t>> sorted(counts.begin(), counts.end());
  std::stable_sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string text;
  for (size_t i = 0; i < std::min(sorted.size(), kMostShown); ++i) {
    const std::string name = sorted[i].first.empty() ? "without an extension" : Printable(sorted[i].first);
    text += fmt::format("{}{} {}", i > 0 ? ", " : "", sorted[i].second, name);
  }
  return sorted.size() > kMostShown ? text + ", ..." : text;
}

void NoteUnreadFiles(const Listing& listing, const Notice& notice) {
  if (const auto parquet = listing.other_files.find(".parquet"); parquet != listing.other_files.end()) {
    notice(fmt::format(
        "Parquet files are read only if they are given as the sources, as in data/train-*.parquet, so {} ignored",
        parquet->second == 1 ? "one is" : fmt::format("{} are", parquet->second)));
  }
  Counts containers = listing.other_files;
  std::erase_if(containers, [](const auto& entry) { return !IsUnreadContainerExtension(entry.first); });
  if (!containers.empty()) {
    notice(fmt::format("some files may hold images, but Seekless does not read their format ({})",
                       CommonestFirst(containers)));
  }
  if (!listing.packs.empty()) {
    notice(fmt::format(
        "{} is a pack, and its samples are not read. To merge it, give its own folder as a source",
        listing.packs.begin()->empty() ? "a source" : "the source's folder " + Quoted(*listing.packs.begin())));
  }
}

// The kind of field that a member's extension suggests, if any.
const char* KindOfMember(const std::string& suffix) {
  const std::string extension = ExtensionOf(suffix);
  if (HasImageExtension(suffix)) {
    const bool is_mask = suffix.find("mask") != std::string::npos || suffix.find("seg") != std::string::npos;
    return is_mask ? "mask" : "image";
  }
  return extension == ".txt" ? "text" : extension == ".json" ? "json" : extension == ".npy" ? "array" : nullptr;
}

std::string AdviceOnMembers(const Listing& listing) {
  constexpr int kMostAdvised = 8;
  std::string flags;
  int advised = 0;
  for (const auto& [suffix, count] : listing.ignored_members) {
    const char* const kind = KindOfMember(suffix);
    if (kind == nullptr || ++advised > kMostAdvised) continue;
    std::string name = suffix.substr(1);
    std::replace(name.begin(), name.end(), '.', '_');
    flags += fmt::format(" {}", FieldAdvice(name, kind, fmt::format("*{}", suffix)));
  }
  if (flags.empty()) return {};
  const std::set<std::string>& packed = listing.packed_suffixes;
  if (packed.size() == 1 && *packed.begin() != ExtensionOf(*packed.begin()))
    flags = fmt::format(" {}{}", ImagesAdvice(fmt::format("*{}", *packed.begin())), flags);
  return ". To pack them, add" + flags;
}

void NoteWebDataset(const Listing& listing, const Notice& notice) {
  if (!listing.ignored_members.empty()) {
    std::string packed;
    for (const std::string& suffix : listing.packed_suffixes)
      packed += (packed.empty() ? "" : ", ") + Printable(suffix);
    notice(fmt::format(
        "of each WebDataset sample, one image ({}) and any class number are packed. These members are ignored: {}{}",
        packed, CommonestFirst(listing.ignored_members), AdviceOnMembers(listing)));
  }
  if (listing.recurring_keys > 0) {
    notice(fmt::format("WebDataset keys recur, so the later samples are stored as KEY.copy2.EXT and so on ({} renamed)",
                       listing.recurring_keys));
  }
}

}  // namespace

void NoteListing(const Listing& listing, const std::vector<std::filesystem::path>& sources, const Notice& notice) {
  if (const std::vector<uint32_t>& empty = listing.sources_without_images; !empty.empty()) {
    notice(fmt::format("found no images in the source {}{}", Printable(sources.at(empty[0]).native()),
                       empty.size() > 1 ? fmt::format(", nor in {} more", empty.size() - 1) : ""));
  }
  if (listing.superseded_files > 0) {
    notice(fmt::format("an archive holds a name more than once, so only its last file is packed ({} passed over)",
                       listing.superseded_files));
  }
  if (listing.renamed_images > 0) {
    notice(fmt::format("sources share paths, so the later images are stored as NAME.source2.EXT and so on ({} renamed)",
                       listing.renamed_images));
  }
  if (listing.wrappers.size() > 1) {
    notice(
        fmt::format("the archives' top folders, such as {} and {}, are dropped, and the folders inside them are the "
                    "classes. If each archive is one class, give the folder that holds the archives as the source",
                    Quoted(*listing.wrappers.begin()), Quoted(*listing.wrappers.rbegin())));
  }
  NoteWebDataset(listing, notice);
  NoteUnreadFiles(listing, notice);
}

}  // namespace seekless::converter
