// Samples from anywhere, for Convert. docs/python-sources.md has an example.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "seekless/fields.h"

namespace seekless {

struct SourceInfo {
  std::string name = "the samples";  // for messages
  // By label. Without them, the classes are the samples' class names, sorted, or the numbers up to the highest label.
  std::vector<std::string> classes;
  // Each needs its name and kind. Tags, and numbers with several columns, need their `names`, and an array its `dtype`
  // and `shape`. A mask of 16 bits needs the `dtype` "int32".
  std::vector<Field> fields;
  // Any text that changes with the samples. With it an interrupted conversion resumes, and without it leaves nothing.
  std::string version;
  uint64_t bytes = 0;  // about how many the images have, for the progress; 0 where that is unknown
};

struct SourceSample {
  std::vector<uint8_t> image;  // a file's bytes, which are stored as they are
  int64_t label = -1;
  std::string class_name;  // in place of `label`
  std::string path;        // relative, with '/'. Without one, the sample is named after its class and its bytes.
  // One for each field, as a Pack gives them. A mask or a second image may also be a string of its file's bytes.
  std::vector<FieldValue> values;
  std::string problem;  // if set, the sample is left out for this cause, and keeps its id
};

// Convert calls Expect, Describe and Start once, and then Next, all on its own thread. An exception from any stops the
// work.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  // Tells of the classes that the options give, or else of those of the pack that is appended to. There may be none.
  virtual void Expect(const std::vector<std::string>& /*classes*/) {}
  virtual SourceInfo Describe() = 0;
  // Whether the images are meant to be turned as their EXIF tags say, which switches `exif_rotate` on. It is asked
  // after Describe.
  virtual bool NeedsExifRotation() const { return false; }
  // Passes over the samples that an interrupted conversion has saved. `saved` is 0 unless the source has a version.
  virtual void Start(uint64_t saved) {
    while (saved-- > 0) Next();
  }
  // In the order of their ids. Gives nothing at the end.
  virtual std::optional<SourceSample> Next() = 0;
};

// A file with these pixels: H x W or H x W x C of uint8, where C is 1 to 4, or H x W of uint16. Throws UsageError for
// any other array. Thread-safe.
std::vector<uint8_t> EncodePng(const Array& pixels);
// Takes H x W or H x W x C of uint8, uint16, int16 or float32, where C is up to 256. It gives EncodePng's file where
// there is one, and otherwise a TIFF of a deep image.
std::vector<uint8_t> EncodePixels(const Array& pixels);

}  // namespace seekless
