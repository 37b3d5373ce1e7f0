// Where each wanted file goes, in a pack whose samples take several files or only some of a source's images. A field's
// file travels in its image's bucket, so the source is still read once and in its own order.
#pragma once

#include <cstdint>
#include <vector>

#include "converter/shuffle/shard_assignment.h"
#include "converter/source/listing.h"

namespace seekless::converter {

// What a bucket gets of a file.
enum class Treatment : uint8_t {
  kImage,              // its prepared record
  kImageBeforeFields,  // the same, with what fields need to know of the file
  kRawImage,           // the file itself, and likewise for the next
  kFieldFile,
};

constexpr bool IsRaw(Treatment treatment) {
  return treatment == Treatment::kRawImage || treatment == Treatment::kFieldFile;
}

struct Route {
  FileKey key;
  uint32_t shard = 0;
  Treatment treatment = Treatment::kImage;
};

class Routes {
 public:
  // Leaves out the images that have a problem, and their files.
  Routes(const Listing& listing, const ShardAssignment& assignment, Treatment of_images);

  // Null for a file that is not wanted.
  const Route* Find(FileKey key) const;
  // Of those that are.
  uint64_t source_bytes() const { return source_bytes_; }

 private:
  std::vector<Route> routes_;  // by key
  uint64_t source_bytes_ = 0;
};

}  // namespace seekless::converter
