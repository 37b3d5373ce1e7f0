// The images of some sources, with the ids and paths that they have in a pack.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "converter/source/file_patterns.h"
#include "converter/source/source.h"

namespace seekless::converter {

// What the .cls file of an image gives.
enum class ClassFile : uint8_t { kNone, kNumber, kNoNumber, kSeveralFiles };

struct FieldFile {
  FileKey key;
  uint64_t bytes = 0;
};

// The files that fit a field's pattern.
struct PatternFiles {
  uint64_t matching = 0;
  uint64_t without_image = 0;
  std::string example;  // of the latter
};

struct ListedImage {
  FileKey key;
  uint64_t name_hash = 0;  // NameHash of its file
  uint64_t bytes = 0;
  std::string path;     // in the pack, and unique
  std::string problem;  // why it cannot be packed, where the listing or the labels show that
  int32_t label = kNoLabel;
  ClassFile class_file = ClassFile::kNone;
  int32_t class_number = kNoLabel;                    // from that file, which may itself say kNoLabel
  uint32_t sample = 0;                                // as in a Member
  std::vector<std::optional<FieldFile>> field_files;  // one for each of the fields' patterns
  uint32_t id = 0;                                    // its place in the listing, except in an append
  bool is_passed_over = false;                        // by an append. It then has no id, and has a `problem`.
};

// A source of whole samples. Their labels are places in `classes` until AssignLabels has seen to them.
struct ListedSamples {
  SampleTraits traits;
  bool labels_are_numbers = false;  // so the names of the classes are made up
};

struct Listing {
  std::vector<ListedImage> images;   // by id: first the whole samples, source by source, and then the files
  std::vector<std::string> folders;  // the top-level ones, in ImageFolder's order
  std::set<std::string> wrappers;    // the innermost folder that was removed from each archive
  uint64_t junk_files = 0;
  std::map<std::string, uint64_t> other_files;  // by extension
  uint64_t superseded_files = 0;                // that an archive holds again later, under the same name
  uint64_t renamed_images = 0;                  // because an earlier source has the same path
  uint64_t class_numbers_without_image = 0;
  std::vector<uint32_t> sources_without_images;
  std::set<std::string> packs;  // folders that hold one
  std::string unread_archive;   // one of those that lie beside a folder's own images

  std::map<uint32_t, ListedSamples> sample_sources;  // by their number
  size_t whole_samples = 0;                          // how many of `images` are theirs
  uint64_t held_samples = 0;                         // of the kind kHeld, which are not in `images`

  // These say what the file patterns passed over or could not pair.
  std::vector<PatternFiles> pattern_files;
  uint64_t unselected_images = 0;
  std::string unselected_example;
  std::string unselected_by_extension;  // one of those that would fit with another extension

  // Of WebDatasets.
  bool has_webdataset = false;
  std::set<std::string> packed_suffixes;
  std::map<std::string, uint64_t> ignored_members;  // by suffix
  std::vector<ListedImage> ignored_images;
  uint64_t recurring_keys = 0;
};

inline bool IsWholeSample(const Listing& listing, const ListedImage& image) {
  return listing.sample_sources.contains(image.key.source);
}

// Of the image and its fields' files.
uint64_t SourceBytes(const ListedImage& image);

// Identifies a file as soon as it is seen, before its id and its path in the pack are known.
uint64_t NameHash(const SourceFile& file);

// Appends all the files of a source, without reading them.
void ListFiles(Source& source, std::vector<SourceFile>& files, const ListingProgress& progress = {});

// Which images of a WebDataset sample are listed.
enum class SampleImages { kMainOnly, kAll };

// Removes archives' wrapper folders and puts the images in ImageFolder's order, after any whole samples in their own.
// The order of `files` does not matter.
Listing Arrange(std::vector<SourceFile> files, const Sources& sources, SampleImages wanted,
                const FilePatterns& patterns = {});

// ListFiles of each source, and then Arrange. To read the images, Scan each source and match them by key.
Listing ListSources(const Sources& sources, SampleImages wanted, const ListingProgress& progress = {},
                    const FilePatterns& patterns = {});

}  // namespace seekless::converter
