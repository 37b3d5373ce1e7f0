// A transform that runs on one image at a time, on the calling thread. seekless.torch.ImageFolder is built on this.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "seekless/batch.h"
#include "seekless/pack.h"
#include "seekless/transforms.h"

namespace seekless {

namespace image {
class Pipeline;
}

namespace internal {

// With the seed and repeat of a GivenOrder, a sample gets the draws that a Reader gives it.
struct SampleDraws {
  uint64_t seed = 0;
  uint64_t repeat = 0;
};

// Thread-safe. Each result has a batch of one for each view. Throws as a Reader does.
class SampleTransform {
 public:
  SampleTransform(const std::vector<Transform>& steps, bool channels_last);

  bool has_views() const;
  // `record` is the sample's, as GivenOrder::whole_records delivers it. If it is empty, it is read.
  std::vector<Images> Apply(const Pack& pack, int64_t id, std::span<const uint8_t> record, SampleDraws draws) const;
  // `rgb` is height x width x 3.
  std::vector<Images> Apply(Size size, std::span<const uint8_t> rgb, SampleDraws draws) const;

 private:
  std::shared_ptr<const image::Pipeline> pipeline_;
  bool channels_last_;
};

}  // namespace internal
}  // namespace seekless
