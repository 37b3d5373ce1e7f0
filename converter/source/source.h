// A folder or an archive that holds a dataset, read in the order that is fastest.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "seekless/error.h"

namespace seekless::converter {

inline constexpr uint64_t kImagesPerProgress = 256;  // between two reports, while listing

// Tells the files of unchanged sources apart, even two of one name.
struct FileKey {
  uint32_t source = 0;   // which of the sources
  uint64_t ordinal = 0;  // which of its files

  friend auto operator<=>(const FileKey&, const FileKey&) = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// The numbers are those in a checkpoint.
enum class FileKind : uint8_t {
  kImage = 0,
  kClassNumber = 1,  // WebDataset's .cls and the like; `text` is its content
  kFolder = 2,
  kOther = 3,
  kJunk = 4,
  kUnreadable = 5,  // a folder or an archive that may hide images; `text` is the cause
};

// The `text` of a folder that stands for a nested archive.
inline constexpr const char* kFolderOfArchive = "archive";

struct SourceFile {
  FileKey key;
  FileKind kind = FileKind::kOther;
  uint64_t bytes = 0;  // 0 where it is unknown or over the limit
  std::string path;    // relative, with '/'. A nested archive appears as a folder, without its extension.
  std::string text;
};

struct FileContents {
  std::vector<uint8_t> bytes;
  std::string problem;  // why they could not be read, if so
};

struct Visitor {
  // Sees every file, and says whether `take` should get it. It may run some files ahead of `take`.
  std::function<bool(const SourceFile&)> wants;
  std::function<void(const SourceFile&, FileContents)> take;  // absent for a mere listing
  // The highest ordinal that an interrupted scan saw, if it dealt with all before. The source may pass over those.
  uint64_t resume_after = 0;
};

struct SourceTraits {
  bool streamed = false;              // listing it costs as much as reading it
  bool may_have_wrapper = false;      // as archives do, it may keep the dataset inside one top folder
  uint64_t bytes = 0;                 // of its images, or of the archive where that is unknown
  uint64_t most_images = UINT64_MAX;  // an upper bound
  std::string change_stamp;           // changes with any name, size or modification time
  bool is_tar = false;                // or a folder of archives
};

// The source must change before any of it can be packed, so the work on it so far is of no use.
class UnusableSourceError : public Error {
 public:
  using Error::Error;
};

class Source {
 public:
  virtual ~Source() = default;

  virtual const SourceTraits& traits() = 0;
  // Can be repeated. Throws Error only where no file can be trusted to come; a bad file has a `problem`.
  virtual void Scan(const Visitor& visitor) = 0;
};

using Sources = std::vector<std::unique_ptr<Source>>;

// Called now and then during a long listing, with the count of images found.
using ListingProgress = std::function<void(uint64_t images)>;

// Each path is a folder, an archive, or a folder inside an archive. Throws Error, naming the path, otherwise. Files
// whose paths end in one of `field_endings` get an image's care: a size, a lasting key, and a part in the change stamp.
Sources OpenSources(const std::vector<std::filesystem::path>& paths, const ListingProgress& progress = {},
                    const std::vector<std::string>& field_endings = {});

}  // namespace seekless::converter
