// A dataset's files, read in the order that is fastest: from a folder, an archive, a pack or a caller's samples.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "format/manifest.h"
#include "format/record.h"
#include "seekless/error.h"

namespace seekless::converter {

inline constexpr int32_t kNoLabel = -1;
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
  kUnreadable = 5,  // a folder or an archive that may hide images, or a pack's hole; `text` is the cause
  kHeld = 6,        // a sample that the pack being appended to has already
};

// The `text` of a folder that stands for a nested archive.
inline constexpr const char* kFolderOfArchive = "archive";

// Fields that share a bit only come to store shapes that they could do without.
inline uint32_t ShapeBit(size_t field) { return uint32_t{1} << (field % 32); }

struct SourceFile {
  FileKey key;
  FileKind kind = FileKind::kOther;
  uint64_t bytes = 0;  // 0 where it is unknown or over the limit
  std::string path;    // relative, with '/'. A nested archive appears as a folder, without its extension.
  std::string text;
  // Of a whole sample: one of its source's labels, or a name in place of that.
  int32_t label = kNoLabel;
  uint32_t other_shapes = 0;  // the ShapeBit of each field whose array is not in the declared shape
  std::string class_name;
};

// What a whole sample brings beside its image.
struct Belongings {
  std::vector<uint8_t> values;  // as converter/fields/brought_values.h encodes them
  // These come from its record in a pack, and are kept.
  std::optional<format::Original> original;
  std::vector<std::pair<uint16_t, std::vector<uint8_t>>> other_fields;
  uint32_t other_flags = 0;

  // All but the values. The record then refers to this object.
  void AttachTo(format::Record& record) const;
};

struct FileContents {
  std::vector<uint8_t> bytes;
  std::string problem;  // why they could not be read, if so
  Belongings belongings;

  // As Record::SourceFile.
  format::Original SourceFile() const {
    return belongings.original ? *belongings.original : format::Original::Of(bytes);
  }
};

struct Visitor {
  // Sees every file, and says whether `take` should get it. It may run some files ahead of `take`.
  std::function<bool(const SourceFile&)> wants;
  std::function<void(const SourceFile&, FileContents)> take;  // absent for a mere listing
  // The highest ordinal that an interrupted scan saw, if it dealt with all before. The source may pass over those.
  uint64_t resume_after = 0;
};

// Of a source whose files are whole samples, with their own order, labels and fields.
struct SampleTraits {
  std::string name;                  // printable
  std::vector<std::string> classes;  // if there are none, its samples' labels are mere numbers
  std::vector<Field> fields;
  std::optional<format::Packing> packing;  // of a pack
};

struct SourceTraits {
  bool streamed = false;              // listing it costs as much as reading it
  bool may_have_wrapper = false;      // as archives do, it may keep the dataset inside one top folder
  uint64_t bytes = 0;                 // of its images, or of the archive where that is unknown
  uint64_t most_images = UINT64_MAX;  // an upper bound
  std::string change_stamp;           // changes with any name, size or modification time; empty if nothing can tell
  bool is_tar = false;                // or a folder of archives
  std::optional<SampleTraits> samples;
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

// The path is a folder, an archive, or a folder inside an archive. Throws Error, naming the path, otherwise. Files
// whose paths end in one of `field_endings` get an image's care: a size, a lasting key, and a part in the change stamp.
std::unique_ptr<Source> OpenFiles(const std::filesystem::path& path, uint32_t number,
                                  const ListingProgress& progress = {},
                                  const std::vector<std::string>& field_endings = {});

}  // namespace seekless::converter
