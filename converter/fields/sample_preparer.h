// The step from a sample's image and values to its whole record.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "converter/fields/alignment.h"
#include "converter/fields/value_source.h"
#include "converter/prepare.h"
#include "format/fields.h"
#include "format/manifest.h"
#include "image/codecs/tiles.h"

namespace seekless::converter {

// Checks each value, and turns and downscales it with its image. As with a Preparer, the result depends on the
// arguments and the description alone. Use one for each thread.
//
// There is a value for each field, and its bytes have been read. A record refers to the image and to this object, until
// the next call. Both ways to make it throw CorruptDataError, with the cause alone, for a sample that cannot be packed.
class SamplePreparer {
 public:
  // The sample's image.
  struct Target {
    StoredPicture picture;  // as its file has it
    Size kept;              // the top left part of that, or all of it, which is stored
    Size size;              // that readers get
  };

  // `description` must outlive the object.
  explicit SamplePreparer(const format::Description& description);

  // Sets all but the id, the label and the path.
  format::Record Prepare(format::Bytes file, std::span<const SourcedValue> values);
  // The same, for an image that a Preparer has seen to. That will do unless ImagesWaitForValues.
  format::Record Complete(format::Record image, const StoredPicture& picture, std::span<const SourcedValue> values);

  // The bytes that a record stores for one value.
  std::vector<uint8_t> Encode(const Field& field, const SourcedValue& value, const Target& target);

  // Whether the last record has a field that is_assumed to be upright.
  bool assumed_upright() const { return assumed_upright_; }

  // A smaller second image stays a whole fraction only if it has a say in the size of the first.
  static bool ImagesWaitForValues(const format::Packing& packing, std::span<const Field> fields);
  // About the memory that the values take to prepare, by their headers.
  static uint64_t Cost(const format::Description& description, std::span<const SourcedValue> values);

 private:
  // Stores the top left part of the image, as a PNG unless the packing says otherwise.
  format::Record PrepareCut(format::Bytes file, Size kept, int divisor);
  format::Record AddValues(format::Record image, const Target& target, std::span<const SourcedValue> values);
  std::vector<uint8_t> EncodeMask(const Field& field, const SourcedValue& value, const Target& target);
  std::vector<uint8_t> EncodeImage(const SourcedValue& value, const Target& target);
  std::vector<uint8_t> EncodeBoxes(const SourcedValue& value, const Target& target);
  int OrientationFor(const std::optional<StoredPicture>& field, const Target& target, bool allows_multiples = false,
                     std::string_view drawn_on = {});
  // A value from a pack fits its image already, and turns only if that is turned now and was not then.
  int OrientationFor(const EarlierFit& fit, const Target& target) const;

  const format::Description& description_;
  Preparer first_;
  Preparer second_;
  std::vector<uint8_t> cut_file_;
  image::TileDecoder tiles_;
  image::PlaneBuffer decoded_;
  image::PlaneBuffer turned_;
  image::PlaneBuffer resized_;
  format::ValueWriter values_;
  bool assumed_upright_ = false;
};

}  // namespace seekless::converter
