// Tells whether a source gives a sample the values that a pack holds for it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "converter/fields/alignment.h"
#include "converter/fields/sample_preparer.h"
#include "format/manifest.h"
#include "format/record.h"

namespace seekless::converter {

// All of a record that a comparison needs.
struct HeldRecord {
  struct Value {
    uint64_t checksum = 0;
    std::optional<uint64_t> file_checksum;  // where it came from a file
  };

  format::Original file;
  Size size;
  int scale = 1;  // its size over that of a smaller second image
  std::vector<Value> values;
};

class ValueComparer {
 public:
  // `description` must outlive the object.
  explicit ValueComparer(const format::Description& description) : description_(description), preparer_(description) {}

  // Throws CorruptDataError, with the cause alone.
  HeldRecord Summarize(const format::Record& record);
  // `picture` is that of the sample's image file, and the value's bytes have been read.
  bool IsSame(const HeldRecord& held, const StoredPicture& picture, size_t field, const SourcedValue& value);

 private:
  uint64_t ChecksumOfStored(const Field& field, format::Bytes value, Size size);

  const format::Description& description_;
  SamplePreparer preparer_;
  image::TileDecoder tiles_;
  image::PlaneBuffer mask_;
  std::vector<uint8_t> scratch_;
};

}  // namespace seekless::converter
