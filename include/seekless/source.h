// Implement SampleSource to let Convert pack samples that your own code makes. docs/reference/cpp.md has an example.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "seekless/fields.h"

namespace seekless {

struct SourceInfo {
  std::string name = "the samples";  // Messages call the source by this name.
  // These are the class names, indexed by label. If there are none, the classes are the samples' class names, sorted,
  // or else the numbers up to the highest label.
  std::vector<std::string> classes;
  // Each needs its name and kind. Tags, and numbers with several columns, need their `names`, and an array its `dtype`
  // and `shape`. A mask of 16 bits needs the `dtype` "int32".
  std::vector<Field> fields;
  // Give any text that changes whenever the samples do, and an interrupted conversion can be resumed. If it is empty,
  // an interrupted conversion leaves nothing behind.
  std::string version;
  // The progress report takes the images to have about this many bytes in all. Leave it at 0 if that is unknown.
  uint64_t bytes = 0;
};

struct SourceSample {
  std::vector<uint8_t> image;  // These are an image file's bytes, which are stored as they are.
  int64_t label = -1;
  std::string class_name;  // Give either this or `label`.
  // The path is relative, with '/' between folders. Without one, the sample is named after its class and its bytes.
  std::string path;
  // Give one value for each field, in the form that a Pack gives. A mask or a second image may also be a string that
  // holds its file's bytes.
  std::vector<FieldValue> values;
  // If this is set, the sample is left out with this as the cause, and keeps its id.
  std::string problem;
};

// Convert calls Expect, Describe and Start once, and then Next, all on its own thread. An exception from any stops the
// work.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  // Tells the source which classes the options give, or else which the pack that is appended to has. There may be none.
  virtual void Expect(const std::vector<std::string>& /*classes*/) {}
  virtual SourceInfo Describe() = 0;
  // Return true if the images are meant to be turned as their EXIF tags say. That switches `exif_rotate` on. It is
  // called after Describe.
  virtual bool NeedsExifRotation() const { return false; }
  // Passes over the samples that an interrupted conversion has saved. `saved` is 0 unless the source has a version.
  virtual void Start(uint64_t saved) {
    while (saved-- > 0) Next();
  }
  // Returns the next sample, or nothing at the end. Samples get their ids in this order.
  virtual std::optional<SourceSample> Next() = 0;
};

// Returns a PNG file of the pixels. They must be H x W or H x W x C of uint8, where C is 1 to 4, or H x W of uint16.
// Throws UsageError for any other array. It is thread-safe.
std::vector<uint8_t> EncodePng(const Array& pixels);
// Takes H x W or H x W x C of uint8, uint16, int16 or float32, where C is up to 256. It gives EncodePng's file where
// there is one, and otherwise a TIFF of a deep image.
std::vector<uint8_t> EncodePixels(const Array& pixels);

}  // namespace seekless
