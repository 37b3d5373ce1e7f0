// Samples as a stream of bytes, which is how Python hands them to the converter: within one process for
// seekless.convert, and through a pipe for pack-imagenet. python/seekless/_convert/stream.py writes it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "seekless/source.h"

namespace seekless::internal {

// The stream is a header, then the samples from the one that Start names, and then an end mark.
class SampleStream : public SampleSource {
 public:
  SourceInfo Describe() override;
  bool NeedsExifRotation() const override { return needs_exif_rotation_; }
  void Start(uint64_t saved) override = 0;
  std::optional<SourceSample> Next() override;

  // Gets what the writer wants the user to know.
  std::function<void(const std::string&)> on_notice;
  // Those that the writer took from a table, once it has described itself.
  std::string image_column;
  std::string label_column;

 protected:
  // Fills all of `out`, or throws.
  virtual void Read(std::span<uint8_t> out) = 0;

 private:
  char NextMessage();
  int64_t Number();
  template <typename Bytes = std::string>
  Bytes Counted();
  std::vector<std::string> Names();
  std::vector<int64_t> Lengths();
  FieldValue Value();

  size_t field_count_ = 0;
  bool needs_exif_rotation_ = false;
};

}  // namespace seekless::internal
