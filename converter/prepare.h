// The step from a source file to the content of its record.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "format/manifest.h"
#include "format/record.h"
#include "image/decoder.h"
#include "image/planes.h"

namespace seekless::converter {

// Checks an image by decoding it, finds its entry points, and downscales or rewrites it if the packing says so. The
// result depends on the file and the packing alone, so a repair can make the same record again. Use one for each
// thread.
class Preparer {
 public:
  explicit Preparer(format::Packing packing);

  // Sets all but the id, the label and the path. The record refers to `file` and to this object, until the next call.
  // Throws CorruptDataError, with the cause alone, for a file that cannot be packed.
  format::Record Prepare(format::Bytes file);

 private:
  struct Scratch {
    image::Decoder decoder;
    image::PlaneBuffer pixels;
    std::vector<uint8_t> entry_points;
    std::vector<uint8_t> reencoded;
    std::vector<uint8_t> compressed;
  };

  format::Record Keep(const image::EncodedImage& image);
  // Each gives nothing where the packing does not ask for it, or it would not help.
  std::optional<image::EncodedImage> Downscaled(const image::EncodedImage& image);
  std::optional<image::EncodedImage> Rewritten(const image::EncodedImage& image);

  format::Packing packing_;
  std::unique_ptr<Scratch> scratch_;
  // Of the largest file that the scratch has grown large for: 0 for none, and SIZE_MAX to have it freed in any case.
  size_t large_file_bytes_ = 0;
};

}  // namespace seekless::converter
