#include "image/transform/operations.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandAugmentStep final : public Step {
 public:
  explicit RandAugmentStep(const transforms::RandAugmentOptions& options) : Step("RandAugment"), options_(options) {
    CheckBetween("num_ops", options.num_ops, 0, kMaxOperationsInARow);
    CheckBetween("num_magnitude_bins", options.num_magnitude_bins, 2, kMaxMagnitudeBins);
    CheckBetween("magnitude", options.magnitude, 0, options.num_magnitude_bins - 1);
    CheckWarpFilter(options.interpolation);
    CheckFill(options.fill);
  }

  void Check(Signature& image) const override { NeedPolicyInput(image, options_.fill); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const MagnitudeScale scale = {.bins = options_.num_magnitude_bins};
    for (int i = 0; i < options_.num_ops; ++i) {
      const Operation operation = kRandAugmentOperations[draws.Below(kRandAugmentOperations.size())];
      ApplyOperation(canvas, operation, scale.DrawAmount(operation, options_.magnitude, canvas.size(), draws),
                     {options_.interpolation, PerChannel<uint8_t>(options_.fill)});
    }
  }

 private:
  transforms::RandAugmentOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandAugment(const RandAugmentOptions& options) {
  return image::MakeTransform<image::RandAugmentStep>(options);
}

}  // namespace seekless::transforms
