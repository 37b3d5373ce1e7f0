// What Seekless knows about one format of image files. Each format defines its FileFormat in its own source file, and
// has one line in the table in codecs.cc.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "image/bands.h"
#include "image/codecs/part_decoder.h"
#include "image/cost.h"
#include "image/planes.h"
#include "seekless/internal/codec.h"

namespace seekless::image {

struct ImageMetadata {
  std::string exif;
  std::string_view xmp;
};

// The functions are called only for a file that `begins_file` accepts. They do what the functions of the same names in
// codecs.h and mask.h describe, and throw CorruptDataError for a file that they refuse.
struct FileFormat {
  using File = std::span<const uint8_t>;

  Codec codec;
  const char* name;  // as `inspect` reports it
  // The extensions of its files, in lower case and separated by spaces. A file that has no name is given the first.
  std::string_view extensions;
  bool (*begins_file)(std::string_view head);
  Planes (*decode_whole)(File file, PlaneBuffer& buffer);
  DecodingCost (*cost_of_decoding)(File file);

  // A format leaves out those of the following that do not apply to it.
  Planes (*decode_mask)(File file, PlaneBuffer& buffer) = nullptr;
  std::string_view (*beyond_plain_pixels)(File file) = nullptr;
  ImageMetadata (*find_metadata)(std::string_view file) = nullptr;
  std::unique_ptr<PartDecoder> (*make_part_decoder)() = nullptr;
  BandInfo (*describe_bands)(File file) = nullptr;
  Bands (*decode_bands)(File file, PlaneBuffer& buffer) = nullptr;
};

}  // namespace seekless::image
