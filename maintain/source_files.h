// The sources that a pack was made from, by the paths that their images have in the pack.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/source/listing.h"
#include "converter/source/source.h"
#include "format/manifest.h"
#include "seekless/verify.h"

namespace seekless::maintain {

class SourceFiles {
 public:
  // Lists the sources. Throws Error for a path that is none.
  SourceFiles(const std::vector<std::filesystem::path>& paths, const format::Description& description,
              BytesProgress on_progress, converter::SampleImages wanted = converter::SampleImages::kMainOnly);

  const converter::Listing& listing() const { return listing_; }
  // The listing's images have the first numbers, which are their ids if the sources have not changed. The ignored
  // images follow, because release 0.1.0 packed them.
  size_t size() const { return listing_.images.size() + listing_.ignored_images.size(); }
  const converter::ListedImage& image(size_t number) const;
  // However the accents are composed.
  std::optional<size_t> Find(std::string_view path) const;
  // Where a WebDataset key recurs, release 0.1.0 packed only the last image, under the first one's path.
  size_t LastCopyOf(size_t number) const;

  // The files that are neither among those images, nor one of their fields, nor junk.
  const std::vector<converter::SourceFile>& unlisted() const { return unlisted_; }

  // Reads these images, in the order that is fastest. One that has gone comes with a `problem`.
  void Read(std::span<const size_t> numbers, std::string_view stage,
            const std::function<void(size_t number, const converter::FileContents& contents)>& take) const;

  // The same for any files, each with its length.
  void Read(const std::map<converter::FileKey, uint64_t>& files, std::string_view stage,
            const std::function<void(converter::FileKey key, const converter::FileContents& contents)>& take) const;

 private:
  void DropListedFiles();

  BytesProgress on_progress_;
  converter::Sources sources_;
  converter::Listing listing_;
  std::vector<converter::SourceFile> unlisted_;
  std::unordered_map<std::string_view, size_t> by_path_;
  std::unordered_map<std::string, size_t> by_composed_path_;  // where that differs
};

}  // namespace seekless::maintain
