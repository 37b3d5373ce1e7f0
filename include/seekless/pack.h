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

// A sample's values, as they are stored. One is decoded only when it is asked for.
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
  int64_t label = -1;         // -1 in a pack without labels
  std::string path;           // in the source; bytes, not necessarily UTF-8
  std::vector<uint8_t> data;  // the stored image file
  Size size;                  // of the decoded image
  int orientation = 1;        // the EXIF orientation that decoding applies
  SampleFields fields;
};

struct RgbImage {
  Size size;
  std::vector<uint8_t> pixels;  // height x width x 3
};

// Later releases add fields at the end.
struct PackOptions {
  // A local folder that keeps what is read, for later epochs, other ranks and other runs.
  std::filesystem::path cache_dir;
  std::optional<uint64_t> cache_dir_bytes;  // for all packs in it; by default, four fifths of the space that it has
};

// Immutable, thread-safe and cheap to copy. Reads throw CorruptDataError for damage, and UsageError for an id that the
// pack does not hold.
class Pack {
 public:
  // Reads the manifest and the index. `path` is a folder, or a URL that starts with s3://, https:// or http://.
  explicit Pack(const std::filesystem::path& path);
  Pack(const std::filesystem::path& path, const PackOptions& options);
  explicit Pack(std::shared_ptr<const Store> store, const PackOptions& options = {});
  // Several packs as one. Each one's ids follow those of the one before, left-out files included. Classes and tags
  // merge by name, and the fields are those that all have alike. Its path() only names it in messages.
  static Pack Join(std::span<const Pack> packs);
  // The pack as it was before an append, when it had this fingerprint, if that can still be opened.
  std::optional<Pack> Earlier(std::string_view fingerprint) const;
  // For Seekless itself.
  explicit Pack(std::shared_ptr<const format::Index> index);
  const format::Index& index() const { return *index_; }

  // An absolute path, a URL, or a Store's name.
  const std::filesystem::path& path() const;
  size_t size() const;
  // One more than the highest id, counting the files that were left out.
  int64_t id_count() const;
  // The bytes that an epoch reads.
  uint64_t record_bytes() const;
  // The class names, by label.
  const std::vector<std::string>& classes() const;
  const std::vector<Field>& fields() const;
  // 32 hexadecimal digits that identify the content.
  std::string fingerprint() const;

  // The ids in rising order. An id is the sample's place in the source's listing; one that was left out is missing.
  std::vector<int64_t> Ids() const;
  // Aligned with Ids.
  std::vector<int64_t> Labels() const;
  std::vector<std::string> Paths() const;
  std::vector<Size> Sizes() const;  // of the decoded images
  // Likewise, the values of an int, float or tags field. It reads no shard. Throws UsageError for any other name.
  Array Column(std::string_view name) const;

  bool Contains(int64_t id) const;
  Sample Read(int64_t id) const;
  // As in Pillow's crop, the part of `box` outside the image is black. Throws UsageError for a deep image.
  RgbImage Decode(int64_t id, std::optional<Box> box = std::nullopt) const;
  // The same for any image, as height x width x bands.
  Array Decode(int64_t id, std::optional<Box> box, PixelMode pixels) const;
  // Whether the sample's image is deep, as PixelMode explains it. It reads the sample.
  bool IsDeep(int64_t id) const;

 private:
  std::shared_ptr<const format::Index> index_;
};

}  // namespace seekless
