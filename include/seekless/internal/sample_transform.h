// A transform that runs on one image at a time, on the calling thread. seekless.torch.ImageFolder is built on this.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "seekless/batch.h"
#include "seekless/pack.h"
#include "seekless/transforms.h"

namespace seekless {

namespace reader {
struct Output;
}

namespace internal {

// With the seed and repeat of a GivenOrder, a sample gets the draws that a Reader gives it.
struct SampleDraws {
  uint64_t seed = 0;
  uint64_t repeat = 0;
  uint64_t first_id = 0;  // of its pack, where the Reader has joined several
};

// As an unstacked Batch of one holds them.
struct TransformedSample {
  std::vector<Images> views;
  std::vector<Target> targets;
  Size source_size;
};

// Thread-safe. Throws as a Reader does.
class SampleTransform {
 public:
  // Without `steps`, the image is not decoded and the targets are as stored.
  SampleTransform(Pack pack, const std::optional<std::vector<Transform>>& steps, std::span<const std::string> targets,
                  bool channels_last, std::optional<PixelMode> pixels);

  bool has_views() const;
  // Whether the steps end in bfloat16, which NumPy has to hold as uint16.
  bool ends_in_bfloat16() const;
  // `record` is the sample's, as ReaderOptions::whole_records delivers it. If it is empty, it is read.
  TransformedSample Apply(int64_t id, std::span<const uint8_t> record, SampleDraws draws) const;

 private:
  std::shared_ptr<const reader::Output> output_;
};

}  // namespace internal
}  // namespace seekless
