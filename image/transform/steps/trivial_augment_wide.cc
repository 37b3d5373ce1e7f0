#include "image/transform/operations.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class TrivialAugmentWideStep final : public Step {
 public:
  explicit TrivialAugmentWideStep(const transforms::TrivialAugmentWideOptions& options)
      : Step("TrivialAugmentWide"), options_(options) {
    CheckBetween("num_magnitude_bins", options.num_magnitude_bins, 2, kMaxMagnitudeBins);
    CheckWarpFilter(options.interpolation);
    CheckFill(options.fill);
  }

  void Check(Signature& image) const override { NeedPolicyInput(image, options_.fill); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const MagnitudeScale scale = {.bins = options_.num_magnitude_bins,
                                  .shear = 0.99,
                                  .translate_pixels = 32,
                                  .translate_share = 0,
                                  .degrees = 135,
                                  .enhancement = 0.99,
                                  .dropped_bits = 6};
    const Operation operation = kRandAugmentOperations[draws.Below(kRandAugmentOperations.size())];
    const int bin = draws.Below(scale.bins);
    ApplyOperation(canvas, operation, scale.DrawAmount(operation, bin, canvas.size(), draws),
                   {options_.interpolation, PerChannel<uint8_t>(options_.fill)});
  }

 private:
  transforms::TrivialAugmentWideOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform TrivialAugmentWide(const TrivialAugmentWideOptions& options) {
  return image::MakeTransform<image::TrivialAugmentWideStep>(options);
}

}  // namespace seekless::transforms
