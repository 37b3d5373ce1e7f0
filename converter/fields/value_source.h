// Where a field's values come from: files beside the images, a table, COCO's annotations, or the samples themselves.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/source/listing.h"
#include "format/record.h"
#include "seekless/fields.h"
#include "seekless/types.h"

namespace seekless::converter {

// How a value from a pack was fitted to its image there.
struct EarlierFit {
  Size size;                      // of the image, as readers got it
  int32_t image_orientation = 1;  // that they applied to it
  int32_t own_orientation = 1;    // likewise, of a second image
  int64_t mask_planes = 1;
  uint64_t source_checksum = 0;  // of its file, if it came from one
  format::Original original;     // of a second image that was encoded anew. Otherwise it has no bytes.
};

// Where a value is among those that its sample brings.
struct BroughtField {
  size_t number = 0;
  std::vector<uint32_t> tag_places;  // in the new pack, of each of the source's tags
};

// The options that say how to read a field's text files.
struct TextReading {
  std::string encoding;
  std::string yolo;
  std::string boxes_on;
};

// One sample's value, before it has been fitted to its image.
struct SourcedValue {
  // A file of the field's kind, such as a PNG for a mask. Otherwise the bytes are those that a pack stores.
  bool is_file = false;
  std::vector<uint8_t> bytes;
  std::optional<FieldFile> unread;  // where it is set, the caller reads `bytes` from the source
  std::optional<Size> drawn_on;     // of stored boxes: the size of the picture whose pixels they count, if it is known
  std::string origin;               // for messages: a file, or a line of one
  const BroughtField* brought = nullptr;  // where it is set, TakeBroughtValues fills in the rest
  std::optional<EarlierFit> fit;
  TextReading reading;  // of a file, or of COCO's boxes
};

class ValueSource {
 public:
  explicit ValueSource(Field field) : field_(std::move(field)) {}
  virtual ~ValueSource() = default;

  const Field& field() const { return field_; }

  // `image` has this id in the listing. Throws CorruptDataError, by FailInField, for a value that is missing or bad.
  virtual SourcedValue ValueOf(const ListedImage& image, size_t id) const = 0;

 private:
  Field field_;
};

using ValueSources = std::vector<std::unique_ptr<const ValueSource>>;

// One for each field. Throws as ValueOf does.
std::vector<SourcedValue> ValuesOf(const ValueSources& sources, const ListedImage& image, size_t id);

// The cause with which a sample is left out.
std::string FaultInField(const Field& field, std::string_view origin, std::string_view cause);
[[noreturn]] void FailInField(const Field& field, std::string_view origin, std::string_view cause);

}  // namespace seekless::converter
