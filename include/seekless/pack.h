// Random access to a pack. For training, use Reader: it reads in long runs, where this class seeks for every sample.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "seekless/error.h"
#include "seekless/fields.h"
#include "seekless/store.h"
#include "seekless/types.h"

namespace seekless {

namespace format {
class Index;
}

// The values of one sample's fields. Each is decoded only when it is asked for.
class SampleFields {
 public:
  // Throws UsageError for a name that is not among the pack's fields, and CorruptDataError for damage.
  FieldValue operator[](std::string_view name) const;

 private:
  friend class Pack;
  struct Stored;
  std::shared_ptr<const Stored> stored_;
};

struct Sample {
  int64_t id = 0;
  int64_t label = -1;         // It is -1 in a pack without labels.
  std::string path;           // The path within the source need not be UTF-8.
  std::vector<uint8_t> data;  // These are the bytes of the image file.
  Size size;                  // The image has this size once it is decoded.
  int orientation = 1;        // Decoding applies this EXIF orientation.
  SampleFields fields;
};

struct RgbImage {
  Size size;
  std::vector<uint8_t> pixels;  // They are laid out as height x width x 3.
};

// Set the members by name, since later releases may add more.
struct PackOptions {
  // A local folder that keeps what is read, for later epochs, other ranks and other runs.
  std::filesystem::path cache_dir;
  // The folder holds at most this much, for all its packs together. The default is four fifths of the space that it
  // has.
  std::optional<uint64_t> cache_dir_bytes;
};

// An open pack. It is immutable, thread-safe and cheap to copy. Reads throw CorruptDataError for damage, and UsageError
// for an id that the pack does not hold.
class Pack {
 public:
  // Reads the manifest and the index. `path` is a folder, or a URL that starts with s3://, https:// or http://.
  explicit Pack(const std::filesystem::path& path);
  Pack(const std::filesystem::path& path, const PackOptions& options);
  explicit Pack(std::shared_ptr<const Store> store, const PackOptions& options = {});
  // Joins several packs, to be read as one. Each pack's ids follow those of the one before, left-out files included.
  // Classes and tags merge by name, and only the fields that are the same in all packs remain. The result's path()
  // serves only to name it in messages.
  static Pack Join(std::span<const Pack> packs);
  // Opens the version of this pack that had `fingerprint`, before an append. Returns nothing if that version is gone.
  std::optional<Pack> Earlier(std::string_view fingerprint) const;
  // For Seekless itself.
  explicit Pack(std::shared_ptr<const format::Index> index);
  const format::Index& index() const { return *index_; }

  // Returns an absolute path, a URL, or the name of the pack's Store.
  const std::filesystem::path& path() const;
  size_t size() const;
  // Returns one more than the highest id. Files that were left out have ids too.
  int64_t id_count() const;
  // Returns the number of bytes that an epoch reads.
  uint64_t record_bytes() const;
  // Returns the class names, indexed by label.
  const std::vector<std::string>& classes() const;
  const std::vector<Field>& fields() const;
  // Returns 32 hexadecimal digits that identify the pack's content.
  std::string fingerprint() const;

  // Returns the ids in rising order. An id is the sample's place in the source's listing, so a file that was left out
  // leaves a gap.
  std::vector<int64_t> Ids() const;
  // These three return one element for each sample, in the order of Ids.
  std::vector<int64_t> Labels() const;
  std::vector<std::string> Paths() const;
  std::vector<Size> Sizes() const;  // The images have these sizes once they are decoded.
  // Returns the values of an int, float or tags field, in the order of Ids. It reads no shard. Throws UsageError for
  // any other name.
  Array Column(std::string_view name) const;

  bool Contains(int64_t id) const;
  Sample Read(int64_t id) const;
  // Decodes the image, or only `box` of it. As in Pillow's crop, the part of the box outside the image is black. Throws
  // UsageError for a deep image.
  RgbImage Decode(int64_t id, std::optional<Box> box = std::nullopt) const;
  // Does the same for any image, deep or not. The result is height x width x bands.
  Array Decode(int64_t id, std::optional<Box> box, PixelMode pixels) const;
  // Returns whether the sample's image is deep, as PixelMode explains it. It has to read the sample.
  bool IsDeep(int64_t id) const;

 private:
  std::shared_ptr<const format::Index> index_;
};

}  // namespace seekless
